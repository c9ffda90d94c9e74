#include "ferrule/device.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/ops.hpp"
#include "gpu.hpp"

using namespace ferrule;

namespace runtime_test {

struct Runtime : test::MockGpu {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  std::string file = folder.write("weights", {reinterpret_cast<const char*>(values.data()), 24});

  /// The bytes that cross for two uses of a mapped tensor.
  uint64_t uploaded_for_weights(const test::GpuOptions& options) {
    const Context context = open(options);
    const Tensor weights = context.mapped({6}, DType::f32, file);
    return cost_of([&] {
             BOOST_TEST(neg(neg(weights)).to_vector() == values);
             BOOST_TEST(abs(weights).to_vector() == values);
           })
        .uploaded_bytes;
  }
};

}  // namespace runtime_test

BOOST_FIXTURE_TEST_SUITE(runtime_test, runtime_test::Runtime)

BOOST_AUTO_TEST_CASE(mapped_weights_are_prepared_once) {
  BOOST_TEST(uploaded_for_weights({}) == 24U);
  BOOST_TEST(uploaded_for_weights({{"fault", "no_constants"}}) == 24U);
  BOOST_TEST(uploaded_for_weights({{"borrows", ""}}) == 0U);
}

BOOST_AUTO_TEST_CASE(borrowed_pages_outlive_the_calls_that_read_them) {
  const Context context = open({{"borrows", ""}});
  const Tensor result = abs(context.mapped({6}, DType::f32, file));
  BOOST_TEST(result.to_vector() == values);
}

BOOST_AUTO_TEST_CASE(a_write_leaves_borrowed_pages_alone) {
  const Context context = open({{"borrows", ""}});
  const Tensor weights = context.mapped({6}, DType::f32, file);
  const Tensor before = abs(weights);
  fill_in_place(weights, 7);
  BOOST_TEST(abs(weights).to_vector() == std::vector<float>(6, 7));
  BOOST_TEST(before.to_vector() == values);
}

BOOST_AUTO_TEST_CASE(a_profile_waits_only_when_the_marks_run_out) {
  const Context context = open({}, {.profile = true});
  Tensor x = context.random({64, 64});
  const Meter cost = cost_of([&] {
    for (int turn = 0; turn < 100; ++turn) x = turn == 50 ? matmul(x, x) : neg(x);
  });
  BOOST_TEST(cost.waits == 3U);  // The device has room for the marks of 32 calls.
  BOOST_TEST(test::statistics(context, "matmul", "gpu").seconds > 0);
  BOOST_TEST(test::statistics(context, "neg", "gpu").calls == 99U);
}

BOOST_AUTO_TEST_CASE(a_failure_names_the_backend_the_size_and_a_remedy) {
  CHECK_ERROR(Error, open({{"largest", "1000"}}).ones({500}),
              "allocate 2000 bytes: one buffer on \"Mock GPU\" holds at most 1000 (backend "
              "\"gpu\"); use a smaller batch");
  CHECK_ERROR(Error, open({{"memory", "1000"}}).ones({500}),
              "allocate 2000 bytes: the heap is full (backend \"gpu\"); \"Mock GPU\" has 1000 of "
              "its 1000 bytes free; use a smaller batch");
  CHECK_ERROR(Error, open({{"fault", "lost"}}).ones({500}).to_vector(),
              "the device was lost (backend \"gpu\"); what the device held may be lost, so start");
}

BOOST_AUTO_TEST_CASE(a_context_describes_its_device_as_of_now) {
  const Context context = open({{"memory", "10000"}});
  const Tensor held = context.ones({500});
  BOOST_TEST(device_of(context).value_or(DeviceInfo{}).free_bytes == 8000U);
  BOOST_TEST(!device_of(host_context(context)));
}

BOOST_AUTO_TEST_SUITE_END()
