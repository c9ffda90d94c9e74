// Every operator and network against ONNX Runtime, and what the optimizations leave to run.
#include <thread>

#include "onnx/fixtures.hpp"

using namespace ferrule;

namespace agreement_test {

uint64_t calls_of(const Context& context, const std::string& op) {
  return test::statistics(context, op, "highway").calls;
}

}  // namespace agreement_test

BOOST_AUTO_TEST_SUITE(agreement_test)

BOOST_AUTO_TEST_CASE(each_fixture_agrees_on_each_backend) {
  BOOST_REQUIRE(test::onnx_fixtures().size() > 10U);
  for (const std::string backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (const std::string& name : test::onnx_fixtures()) {
      BOOST_TEST_CONTEXT(backend) {
        test::check_fixture(context, name);
        test::check_fixture(context, name, {.optimize = false});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(both_exporters_spellings_run_as_single_ops) {
  for (const std::string name : {"encoder_torchscript", "encoder_dynamo"}) {
    const Context context = test::context("highway");
    test::check_fixture(context, name);
    const std::map<std::string, uint64_t> expected{
        {"layer_norm", 1}, {"attention", 2}, {"gelu", 2},   {"linear", 2}, {"rms_norm", 1},
        {"silu", 1},       {"softmax", 0},   {"matmul", 0}, {"mean", 0}};
    for (const auto& [op, count] : expected) {
      BOOST_TEST_CONTEXT(name << ": " << op) BOOST_TEST(calls_of(context, op) == count);
    }
  }
}

BOOST_AUTO_TEST_CASE(what_only_resembles_a_pattern_runs_as_it_is) {
  const Context context = test::context("highway");
  test::check_fixture(context, "near_misses");
  for (const std::string op : {"attention", "gelu", "linear"})
    BOOST_TEST(calls_of(context, op) == 0U);
  BOOST_TEST(calls_of(context, "layer_norm") == 1U);
}

BOOST_AUTO_TEST_CASE(constants_are_folded_on_loading) {
  const Context context = test::context("highway");
  const nn::Layer network = onnx::load(context, test::onnx_path("unusual/foldable"));
  BOOST_TEST(calls_of(context, "sqrt") == 1U);
  CHECK_VALUES(network(context.ones({2})), {3, 4});
  BOOST_TEST(calls_of(context, "sqrt") == 1U);
}

BOOST_AUTO_TEST_CASE(random_numbers_follow_the_contexts_seed) {
  const Context context = test::context("highway");
  const nn::Layer noise = onnx::load(context, test::onnx_path("unusual/noise"));
  context.set_seed(7);
  const std::vector<Tensor> drawn = noise.call({});
  const Tensor& first = drawn[0];
  // Four standard errors.
  BOOST_TEST(std::abs(mean(first).item() - 3) < 0.13);
  BOOST_TEST(std::abs(sqrt(var(first)).item() - 2) < 0.09);
  BOOST_TEST(std::abs(mean(drawn[1]).item() - 0.3) < 0.03);
  BOOST_TEST(std::abs(mean(eq(drawn[2], 0)).item() - 0.75) < 0.03);
  BOOST_TEST(std::abs(mean(drawn[2]).item() - 0.3) < 0.035);
  BOOST_TEST(std::abs(mean(cast(drawn[3], DType::f32)).item() - 1 / (1 + std::exp(-1))) < 0.03);
  BOOST_CHECK(noise.call({})[0].to_vector() != first.to_vector());
  context.set_seed(7);
  BOOST_CHECK(noise.call({})[0].to_vector() == first.to_vector());
}

BOOST_AUTO_TEST_CASE(threads_share_a_model) {
  const std::string name = "encoder_torchscript";
  const Context context = test::context("highway");
  const nn::Layer network = onnx::load(context, test::onnx_path(name));
  std::vector<std::vector<NamedTensor>> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& outputs : results)
      threads.emplace_back([&] { outputs = test::run_on_recorded(context, network, name); });
  }
  for (const auto& outputs : results) test::check_outputs(context, name, outputs);
}

BOOST_AUTO_TEST_SUITE_END()
