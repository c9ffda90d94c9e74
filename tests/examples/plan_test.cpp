#include "ferrule/plan.hpp"

#include <sys/resource.h>

#include <cstdlib>
#include <sstream>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace plan_test {

nn::Layer small_network() { return nn::sequential(nn::dense(20), nn::relu(), nn::dense(3)); }

long peak_resident_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace plan_test

BOOST_AUTO_TEST_SUITE(plan_test)

BOOST_AUTO_TEST_CASE(a_forward_pass_matches_a_count_by_hand) {
  const Plan plan = Planner().forward(small_network(), {8, 10});
  BOOST_REQUIRE(plan.outputs.size() == 1U);
  BOOST_CHECK(plan.outputs[0].shape == Shape({8, 3}));
  BOOST_TEST(plan.parameters == 20 * 10 + 20 + 3 * 20 + 3);
  BOOST_TEST(plan.weight_bytes == 283U * 4);
  BOOST_TEST(plan.flops == 2 * 8 * 10 * 20 + 8 * 20 + 2 * 8 * 20 * 3);
  // The peak is during relu: the weights, the input, and relu's own input and output.
  BOOST_TEST(plan.peak_bytes == (283U + 8 * 10 + 2 * 8 * 20) * 4);

  std::ostringstream text;
  text << plan;
  BOOST_TEST(text.str() ==
             "output        f32[8, 3]\nparameters    283\nweight bytes  1132\n"
             "FLOPs         4320\npeak bytes    2732\n");
}

BOOST_AUTO_TEST_CASE(a_convolution_counts_each_multiply_add) {
  const Plan plan = Planner().forward(nn::conv2d(5, {.kernel = 3, .stride = 2}), {2, 4, 9, 9});
  BOOST_CHECK(plan.outputs.at(0).shape == Shape({2, 5, 4, 4}));
  BOOST_TEST(plan.flops == 2 * (2 * 5 * 4 * 4) * (4 * 3 * 3));
}

BOOST_AUTO_TEST_CASE(tied_parameters_count_once_and_buffers_only_as_bytes) {
  const Planner planner;
  const nn::Layer shared = nn::dense(4);
  BOOST_TEST(planner.forward(nn::sequential(shared, shared), {1, 4}).parameters == 20);

  const Parameter narrow(planner.context().zeros({6}, DType::f16));
  const Parameter buffer = Parameter::buffer(planner.context().zeros({5}));
  const Plan plan = planner.run({narrow, buffer},
                                [&] { return std::vector{narrow + narrow, argmax(buffer, -1)}; });
  BOOST_TEST(plan.parameters == 6);
  BOOST_TEST(plan.weight_bytes == 6U * 2 + 5 * 4);
  BOOST_CHECK(plan.outputs.at(0).dtype == DType::f16);
  BOOST_CHECK(plan.outputs.at(1).dtype == DType::i32);
}

BOOST_AUTO_TEST_CASE(billions_of_parameters_plan_in_little_memory,
                     *boost::unit_test::label("memory")) {
  constexpr int64_t kWidth = 32768;
  const long resident_before = peak_resident_kib();
  const Planner planner;
  std::vector<nn::Layer> layers;
  layers.reserve(8);
  for (int layer = 0; layer < 8; ++layer) layers.push_back(nn::dense(kWidth, {.bias = false}));
  const nn::Layer network = nn::sequential(layers).build(planner.context(), nn::input({kWidth}));
  optim::Adam adam(network.parameters());

  const Plan plan = planner.run(network, [&] {
    const Tape tape;
    adam.step(tape.gradients(mean(network(planner.context().zeros({4, kWidth})))));
  });
  BOOST_TEST(plan.outputs.empty());
  BOOST_TEST(plan.parameters == 8 * kWidth * kWidth);
  // Weights, gradients and two moments dwarf the activations.
  BOOST_TEST(plan.peak_bytes >= 4 * plan.weight_bytes);
  BOOST_TEST(plan.peak_bytes < 4 * plan.weight_bytes + (size_t{16} << 20));
  BOOST_TEST(peak_resident_kib() - resident_before < 32 * 1024);
}

BOOST_AUTO_TEST_CASE(the_users_registry_has_no_say) {
  const test::TempDir folder;
  const auto config = folder.write("config.toml",
                                   "[routes]\nlinear = \"reference\"\n"
                                   "[backends.void]\nlibrary = \"./absent.so\"\n");
  setenv("FERRULE_CONFIG", config.c_str(), 1);
  setenv("FERRULE_BACKEND", "reference", 1);
  const Planner planner;
  unsetenv("FERRULE_CONFIG");
  unsetenv("FERRULE_BACKEND");

  BOOST_TEST(planner.forward(small_network(), {8, 10}).flops == 4320);
  for (const OpStatistics& op : planner.context().op_statistics()) BOOST_TEST(op.backend == "void");
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const Planner planner;
  const Context real = test::context();
  const nn::Layer built = small_network().build(real, nn::input({10}));
  CHECK_ERROR(InputError, planner.run(built, [] {}),
              "parameter f32[20, 10] belongs to another context");
  CHECK_ERROR(InputError, planner.forward(built, {8, 10}), "make it in the planner's context()");
  CHECK_ERROR(InputError, planner.run([&] { return real.ones({2}); }),
              "output f32[2] belongs to another");
  CHECK_ERROR(InputError, planner.run([&] { planner.context().ones({}).item(); }),
              "shapes and no values");
  CHECK_ERROR(InputError, planner.forward(small_network(), {}), "needs a batch dimension");
}

BOOST_AUTO_TEST_SUITE_END()
