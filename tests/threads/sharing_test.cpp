#include <atomic>

#include "support/tensors.hpp"
#include "together.hpp"

using namespace ferrule;

namespace sharing_test {

constexpr int kThreads = 4;
constexpr int64_t kLarge = 1 << 17;  // enough for the pool and for a mapped buffer

Context pooled(const char* backend) {
  return Context::open({.chain = {backend}, .threads = 3, .strict = true});
}

}  // namespace sharing_test

BOOST_AUTO_TEST_SUITE(sharing_test)

BOOST_AUTO_TEST_CASE(racing_threads_get_one_buffer_from_a_placeholder) {
  constexpr unsigned kRounds = 200;
  const Context context = test::context();
  std::atomic<unsigned> computed = 0;
  for (unsigned round = 0; round < kRounds; ++round) {
    const Tensor x = context.placeholder({1000}, DType::f32, [&] {
      ++computed;
      std::this_thread::yield();
      return context.ones({1000});
    });
    std::array<const float*, kThreads> buffers{};
    std::array<float, kThreads> last{};
    test::together(kThreads, [&](int thread) {
      buffers[thread] = static_cast<const float*>(x.data());
      last[thread] = buffers[thread][999];
    });
    BOOST_REQUIRE(std::ranges::count(buffers, x.data()) == kThreads);
    BOOST_REQUIRE(std::ranges::count(last, 1) == kThreads);
  }
  BOOST_TEST(computed.load() == kRounds);
  BOOST_TEST(context.memory_statistics().allocations == kRounds);
}

BOOST_AUTO_TEST_CASE(ops_may_race_for_placeholders_that_depend_on_each_other) {
  const Context context = test::context();
  for (int round = 0; round < 100; ++round) {
    const Tensor zeros = context.zeros({40});
    const Tensor ones = context.placeholder({40}, DType::f32, [&] { return zeros + 1; });
    const Tensor twos = context.placeholder({40}, DType::f32, [&] { return ones + ones; });
    const std::array<Tensor, kThreads> operands{zeros, ones, twos, twos.slice(0, 0, 40, 2)};
    std::vector<float> sums(kThreads);
    test::together(kThreads, [&](int thread) { sums[thread] = sum(operands[thread] * 3).item(); });
    BOOST_REQUIRE((sums == std::vector<float>{0, 120, 240, 120}));
  }
}

BOOST_AUTO_TEST_CASE(threads_may_share_a_context) {
  constexpr int kRounds = 25;
  const Context context = pooled("highway");
  const Tensor x = context.ones({kLarge});
  std::atomic<int> right = 0;
  test::together(kThreads, [&](int thread) {
    for (int round = 0; round < kRounds; ++round) {
      if (sum(x + x * thread).item() == static_cast<float>((1 + thread) * kLarge)) ++right;
      if (thread == 0) context.limit_buffer_cache(round << 20);
      if (thread == 1 && context.op_statistics().empty()) --right;
    }
  });
  BOOST_TEST(right.load() == kThreads * kRounds);
  BOOST_TEST(context.memory_statistics().live_bytes == x.byte_size());
}

BOOST_AUTO_TEST_CASE(threads_never_draw_the_same_seed) {
  constexpr size_t kDraws = 500;
  const Context context = test::context();
  std::vector<uint64_t> streams(kThreads * kDraws);
  test::together(kThreads, [&](int thread) {
    for (size_t draw = 0; draw < kDraws; ++draw) {
      streams[thread * kDraws + draw] = context.next_seed().stream;
    }
  });
  std::ranges::sort(streams);
  BOOST_CHECK(std::ranges::adjacent_find(streams) == streams.end());
}

BOOST_AUTO_TEST_CASE(each_thread_tapes_its_own_ops_on_shared_weights) {
  const Context context = test::context();
  const Tensor weight = context.from_data({2}, {3, -1}).set_requires_grad();
  std::atomic<int> right = 0;
  test::together(kThreads, [&](int thread) {
    const auto scale = static_cast<float>(thread + 1);
    for (int round = 0; round < 50; ++round) {
      const Tape tape;
      const Tensor gradient = tape.gradients(sum(weight * weight * scale))[weight];
      if (gradient.to_vector() == std::vector{6 * scale, -2 * scale}) ++right;
    }
  });
  BOOST_TEST(right.load() == kThreads * 50);
}

BOOST_AUTO_TEST_CASE(separate_contexts_open_run_and_end_side_by_side) {
  constexpr int kRounds = 3;
  const Tensor shared = test::context().ones({kLarge});
  std::atomic<int> right = 0;
  test::together(kThreads, [&](int thread) {
    for (int round = 0; round < kRounds; ++round) {
      const Tensor own = shared.to(pooled(test::kComputingBackends.at(thread % 2)));
      if (sum(own * thread).item() == static_cast<float>(thread * kLarge)) ++right;
    }
  });
  BOOST_TEST(right.load() == kThreads * kRounds);
}

BOOST_AUTO_TEST_SUITE_END()
