#include <fcntl.h>
#include <unistd.h>

#include "device/metered.hpp"
#include "vulkan/machine.hpp"

using namespace ferrule;

namespace queue_test {

std::string standard_error_of(const std::function<void()>& work) {
  const test::TempDir folder;
  const std::string path = folder.write("errors", "");
  const int saved = dup(STDERR_FILENO);
  const int file = open(path.c_str(), O_WRONLY);
  dup2(file, STDERR_FILENO);
  work();
  dup2(saved, STDERR_FILENO);
  close(file);
  close(saved);
  return test::read_file(path);
}

}  // namespace queue_test

BOOST_FIXTURE_TEST_SUITE(queue_test, test::Machine)

// Each submission ends with one barrier of its own.
BOOST_AUTO_TEST_CASE(only_hazards_get_barriers) {
  const Context context = open();
  const Tensor x = context.from_data<float>({2}, {1, 2});
  std::vector<Tensor> results{x};
  const auto apart = cost_of([&] {
    for (int i = 0; i < 10; ++i) results.push_back(x + x);
    CHECK_VALUES(results.back(), {2, 4});
  });
  BOOST_TEST(apart.barriers == 1);
  const auto chained = cost_of([&] {
    for (int i = 0; i < 10; ++i) results.push_back(results.back() + x);
    CHECK_VALUES(results.back(), {12, 24});
  });
  BOOST_TEST(chained.barriers == 9 + 1);
  BOOST_TEST(apart.pipelines == 1);
  BOOST_TEST(chained.pipelines == 0);
}

BOOST_AUTO_TEST_CASE(two_thousand_calls_take_few_submissions_and_one_wait) {
  use_discrete_card();
  const Context context = open();
  const auto cost = cost_of([&] {
    const Tensor step = context.from_data<float>({2}, {1, 2});
    Tensor total = step;
    for (int i = 1; i < 2000; ++i) total = total + step;
    CHECK_VALUES(total, {2000, 4000});
  });
  BOOST_TEST(cost.submissions <= 4);
  BOOST_TEST(cost.waits == 1);
}

BOOST_AUTO_TEST_CASE(a_token_waits_once_on_a_discrete_card) {
  use_discrete_card();
  language::Model model =
      language::Model::load(open(), test::source_dir() / "tests/language/fixtures/llama3");
  test::warm_up(model);
  const auto cost = cost_of([&] { test::logits_after(model, {11}); });
  BOOST_TEST(cost.submissions == 1);
  BOOST_TEST(cost.waits == 1);
  BOOST_TEST(cost.allocations == 0);
}

BOOST_AUTO_TEST_CASE(validation_sees_a_missing_barrier_between_kernels) {
  const auto complaints = [] {
    return standard_error_of([] {
      const Tensor x = open({{"validate", "true"}}).from_data({64}, test::counting(64));
      const Tensor doubled = x + x;
      BOOST_TEST((doubled - x).to_vector<int32_t>() == test::counting(64));
    });
  };
  BOOST_TEST(complaints() == "");
  driver.drops_barriers = true;
  BOOST_TEST(complaints().find("READ_AFTER_WRITE") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_bad_index_is_reported_once_and_by_name) {
  const Context context = open();
  const Tensor x = context.from_data<float>({3}, {1, 2, 3});
  const auto pick = [&](int32_t index) {
    return index_select(x, context.from_data<int32_t>({1}, {index})).item();
  };
  CHECK_ERROR(InputError, pick(-4), "index_select: index -4 is out of range");
  BOOST_TEST(pick(2) == 3);
}

BOOST_AUTO_TEST_CASE(a_lost_device_fails_every_later_call_but_not_a_new_context) {
  for (bool* loses : {&driver.loses_device_on_submit, &driver.loses_device_on_wait}) {
    const Context context = open();
    const Tensor x = context.from_data<float>({2}, {1, 2});
    CHECK_VALUES(x + x, {2, 4});
    *loses = true;
    CHECK_ERROR(Error, (x + x).to_vector(), "the device was lost");
    *loses = false;
    CHECK_ERROR(Error, (x * x).to_vector(), "the device was lost");
    CHECK_ERROR(Error, x.to_vector(), "the device was lost");
  }
}

BOOST_AUTO_TEST_SUITE_END()
