// Devices, plugins of release 1.0, and the void backend.
#include "device/metered.hpp"
#include "onnx/fixtures.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(backends_test)

BOOST_FIXTURE_TEST_CASE(each_fixture_agrees_on_a_device_of_release_1_0, test::MeteredDevice) {
  const Context context = open();
  for (const std::string& name : test::onnx_fixtures()) test::check_fixture(context, name);
}

BOOST_FIXTURE_TEST_CASE(a_device_is_not_waited_for, test::MeteredDevice) {
  const Context context = open({}, {.strict = true});
  for (const std::string name :
       {"encoder_torchscript", "encoder_dynamo", "convolutional_torchscript", "positions"}) {
    const nn::Layer network = onnx::load(context, test::onnx_path(name));
    test::run_on_recorded(context, network, name);
    std::vector<NamedTensor> outputs;
    const Meter cost = cost_of([&] { outputs = test::run_on_recorded(context, network, name); });
    BOOST_TEST_CONTEXT(name) {
      BOOST_TEST(cost.kernels > 0U);
      BOOST_TEST(cost.waits == 0U);
      BOOST_TEST(cost.downloaded_bytes == 0U);
    }
    test::check_outputs(context, name, outputs);
  }
}

BOOST_AUTO_TEST_CASE(a_plan_has_the_shapes_of_a_run) {
  const Planner planner;
  for (const std::string& name : test::onnx_fixtures()) {
    if (name == "by_value") continue;
    const nn::Layer network = onnx::load(planner.context(), test::onnx_path(name));
    const std::vector<NamedTensor> expected = test::recorded(planner.context(), name, "out");
    for (const auto& [output, tensor] : test::run_on_recorded(planner.context(), network, name)) {
      const Tensor& wanted = std::ranges::find(expected, output, &NamedTensor::name)->tensor;
      BOOST_TEST_CONTEXT(name << ": " << output) BOOST_TEST(to_string(tensor) == to_string(wanted));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_plan_refuses_a_shape_that_depends_on_values) {
  const Planner planner;
  const nn::Layer network = onnx::load(planner.context(), test::onnx_path("unusual/above_zero"));
  CHECK_ERROR(InputError, network(planner.context().zeros({2})),
              "(NonZero): a shape or a branch depends on values");
}

BOOST_AUTO_TEST_CASE(each_value_is_freed_after_its_last_use) {
  const Planner planner;
  const nn::Layer chain = onnx::load(planner.context(), test::onnx_path("unusual/chain"));
  // Of the input and the 20 results, only the input, an operand and its result are held at once.
  constexpr size_t kBytes = 1000 * sizeof(float);
  const size_t peak = planner.forward(chain, {1, 1000}).peak_bytes;
  BOOST_TEST(peak >= 3 * kBytes);
  BOOST_TEST(peak < 4 * kBytes);
}

BOOST_AUTO_TEST_CASE(a_large_constant_is_not_folded) {
  const Planner planner;
  const nn::Layer network = onnx::load(planner.context(), test::onnx_path("unusual/huge_constant"));
  BOOST_TEST(planner.context().memory_statistics().peak_bytes < 1000U);
}

BOOST_AUTO_TEST_SUITE_END()
