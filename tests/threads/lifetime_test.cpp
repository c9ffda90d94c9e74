#include <malloc.h>

#include "support/tensors.hpp"
#include "together.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(lifetime_test)

BOOST_AUTO_TEST_CASE(a_tensor_outlives_its_context_and_the_thread_that_opened_it) {
  constexpr int64_t kLarge = 1 << 17;
  for (const char* backend : test::kComputingBackends) {
    Tensor small;
    Tensor view;
    Tensor unread;
    Tensor moved;
    test::together(1, [&](int /*thread*/) {
      const Context context = Context::open({.chain = {backend}, .threads = 3});
      small = context.from_data({2}, {-1, 2});
      view = (context.ones({kLarge}) * 2).slice(0, 0, kLarge, 2);
      unread = context.zeros({2});
      moved = test::context(backend).full({kLarge}, 3).to(context);
    });
    CHECK_VALUES(small.abs() + unread, {1, 2});
    CHECK_VALUES(sum(view), {kLarge});
    CHECK_VALUES(sum(moved), {3 * kLarge});
  }
}

BOOST_AUTO_TEST_CASE(any_thread_may_drop_the_last_handle) {
  constexpr int kThreads = 3;
  for (int round = 0; round < 20; ++round) {
    std::vector<Tensor> handles(kThreads, test::context().full({100}, round));
    std::vector<float> sums(kThreads);
    test::together(kThreads, [&](int thread) {
      sums[thread] = sum(std::exchange(handles[thread], {})).item();
    });
    BOOST_REQUIRE(sums == std::vector<float>(kThreads, 100 * round));
  }
}

BOOST_AUTO_TEST_CASE(results_may_be_freed_on_another_thread_after_their_own_has_ended) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 3000;
  const Context context = test::context("highway");
  const Tensor one = context.ones({8});
  std::vector<std::vector<Tensor>> counts(kThreads, {one});
  test::together(kThreads, [&](int thread) {
    std::vector<Tensor>& own = counts[thread];
    for (int round = 0; round < kRounds; ++round) own.push_back(abs(own.back()) + one);
  });
  for (const std::vector<Tensor>& own : counts) {
    BOOST_TEST(own.back().to_vector() == std::vector<float>(8, kRounds + 1));
  }
  counts.clear();
  BOOST_TEST(context.memory_statistics().live_bytes == one.byte_size());
  for (const OpStatistics& op : context.op_statistics()) {
    if (op.op == "add") BOOST_TEST(op.calls == uint64_t{kThreads} * kRounds);
  }
}

BOOST_AUTO_TEST_CASE(an_ended_thread_keeps_no_spare_blocks, *boost::unit_test::label("memory")) {
  const Tensor one = test::context().ones({1});
  const auto work = [&](int /*thread*/) {
    thread_local std::vector<Tensor> freed_at_the_end;
    std::vector<Tensor> freed_now;
    for (int count = 0; count < 50; ++count) {
      freed_at_the_end.push_back(-one);
      freed_now.push_back(-one);
    }
  };
  test::together(1, work);
  const size_t before = mallinfo2().uordblks;
  for (int thread = 0; thread < 200; ++thread) test::together(1, work);
  // One block for each thread would be more than this.
  BOOST_TEST(mallinfo2().uordblks < before + 200 * 100);
}

BOOST_AUTO_TEST_SUITE_END()
