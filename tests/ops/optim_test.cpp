#include "samples.hpp"

using namespace ferrule;

namespace optim_test {

constexpr double kTolerance = 1e-6;

/// Three steps on a mean squared error, against the same steps of torch.optim.
template <class Optimizer, class Options>
void check_steps(const Options& options, const std::vector<double>& wanted) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context context = test::context(backend);
    const Parameter weight(context.from_data({4}, std::vector<float>{1, -2, 0.5, 0}));
    const Tensor target = context.from_data({4}, std::vector<float>{0, 1, 0.25, 0});
    Optimizer optimizer({weight}, options);
    for (int step = 0; step < 3; ++step) {
      const Tape tape;
      optimizer.step(tape.gradients(mse_loss(weight, target)));
    }
    CHECK_VALUES(weight, wanted, kTolerance);
  }
}

/// Gives every element a gradient of 1.
void step_on_sum(optim::Optimizer& optimizer, const std::vector<Parameter>& parameters) {
  const Tape tape;
  Tensor loss = parameters[0].value().context().zeros({});
  for (const Parameter& parameter : parameters) loss = loss + sum(parameter).cast(DType::f32);
  optimizer.step(tape.gradients(loss));
}

}  // namespace optim_test

BOOST_FIXTURE_TEST_SUITE(optim_test, test::OnReference)

BOOST_AUTO_TEST_CASE(sgd_matches_pytorch) {
  using optim::SgdOptions;
  check_steps<optim::Sgd>(SgdOptions{.learning_rate = 0.1}, {0.85737497, -1.572125, 0.46434376, 0});
  check_steps<optim::Sgd>(SgdOptions{.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.05},
                          {0.70580363, -1.144156, 0.41976461, 0});
  check_steps<optim::Sgd>(SgdOptions{.learning_rate = 0.1, .momentum = 0.9, .nesterov = true},
                          {0.63146263, -0.89438784, 0.40786564, 0});
}

BOOST_AUTO_TEST_CASE(adam_matches_pytorch) {
  check_steps<optim::Adam>(optim::AdamOptions{}, {0.9970001, -1.997, 0.4970004, 0});
  const optim::AdamOptions options{
      .learning_rate = 0.1, .beta1 = 0.8, .beta2 = 0.9, .eps = 1e-3, .weight_decay = 0.05};
  check_steps<optim::Adam>(options, {0.70228618, -1.700626, 0.21963146, 0});
}

// Rounding to nearest would leave the mean at four times the least denormal, and slow every step.
BOOST_AUTO_TEST_CASE(on_highway_a_mean_without_gradients_fades_to_zero) {
  const Parameter weight(test::context("highway").full({37}, 5));
  optim::Adam adam({weight});
  step_on_sum(adam, {weight});
  const auto mean_after = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      const Tape tape;
      adam.step(tape.gradients(sum(weight * 0)));
    }
    return double{adam.state()[0].parameter.value().to_vector().back()};
  };
  BOOST_CHECK_CLOSE(mean_after(840), 0.1 * std::pow(0.9, 840), 0.02);
  BOOST_TEST(mean_after(200) == 0);
}

BOOST_AUTO_TEST_CASE(an_optimizer_made_before_loading_updates_the_loaded_weights) {
  const auto net = nn::sequential(context, nn::input({2}), nn::dense(1, {.bias = false}));
  optim::Adam adam(net.parameters(), {.learning_rate = 0.5});
  BOOST_TEST(live_bytes() == 0);
  net.parameter("0.weight").assign(floats({3, 4}).reshape({1, 2}));
  const Tape tape;
  adam.step(tape.gradients(net(floats({1, -1}))));
  CHECK_VALUES(net.parameter("0.weight"), {2.5, 4.5}, kTolerance);
}

BOOST_AUTO_TEST_CASE(a_parameter_listed_twice_takes_one_unrecorded_step) {
  const Parameter weight(floats({3}));
  optim::Sgd sgd({weight, weight}, {.learning_rate = 1});
  const Tape tape;
  sgd.step(tape.gradients(weight + weight));
  CHECK_VALUES(weight, {1});
  BOOST_TEST(tape.ops().size() == 1);
  sgd.set_learning_rate(0.25);
  sgd.step(tape.gradients(weight + weight));
  CHECK_VALUES(weight, {0.5});
}

BOOST_AUTO_TEST_CASE(a_frozen_block_and_its_state_stay_as_they_are) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Parameter weight(test::context(backend).zeros({3, 3}));
    optim::Sgd sgd({weight}, {.learning_rate = 1, .momentum = 0.5});
    step_on_sum(sgd, {weight});
    weight.freeze({.start = {1, 1}, .stop = {2, 2}});
    step_on_sum(sgd, {weight});
    CHECK_VALUES(weight, {-2.5, -2.5, -2.5, -2.5, -1, -2.5, -2.5, -2.5, -2.5});
    CHECK_VALUES(sgd.state()[0].parameter, {1.5, 1.5, 1.5, 1.5, 1, 1.5, 1.5, 1.5, 1.5});

    // Under a constant gradient, each of Adam's steps is its learning rate.
    weight.assign(weight.value().context().zeros({3, 3}));
    optim::Adam adam({weight}, {.learning_rate = 1});
    weight.freeze({.start = {0, 0}, .stop = {0, 2}});
    step_on_sum(adam, {weight});
    weight.freeze({.start = {0, 0}, .stop = {2, 2}});
    step_on_sum(adam, {weight});
    CHECK_VALUES(weight, {-1, -1, -2, -1, -1, -2, -2, -2, -2}, 1e-5);
  }
}

BOOST_AUTO_TEST_CASE(a_frozen_parameter_costs_no_state) {
  const Parameter frozen(floats({1}));
  const Parameter trained(floats({1}));
  optim::Adam adam({frozen, trained}, {.learning_rate = 0.5});
  frozen.freeze();
  step_on_sum(adam, {frozen, trained});
  CHECK_VALUES(frozen, {1});
  for (const auto& [name, state] : adam.state()) {
    BOOST_TEST(state.value().is_placeholder() == name.starts_with("0."), name);
  }
  frozen.unfreeze();
  step_on_sum(adam, {frozen, trained});
  CHECK_VALUES(frozen, {0.5}, kTolerance);
  CHECK_VALUES(trained, {0}, kTolerance);
}

BOOST_AUTO_TEST_CASE(restored_state_continues_the_same_run) {
  const auto step = [](optim::Adam& adam, const Parameter& weight) {
    const Tape tape;
    adam.step(tape.gradients(sum(weight * weight * weight)));
  };
  const Parameter weight(floats({1, -2}));
  optim::Adam adam({weight}, {.learning_rate = 0.5});
  step(adam, weight);
  const Parameter restored(copy(weight));
  optim::Adam resumed({restored}, {.learning_rate = 0.5});
  for (size_t index = 0; index < adam.state().size(); ++index) {
    resumed.state()[index].parameter.assign(copy(adam.state()[index].parameter));
  }
  step(adam, weight);
  step(resumed, restored);
  BOOST_CHECK(restored.value().to_vector() == weight.value().to_vector());
}

BOOST_AUTO_TEST_CASE(a_refused_step_changes_nothing) {
  const Parameter good(floats({1}));
  const Parameter narrow(floats({1}).cast(DType::f16));
  const Parameter repeated(broadcast(floats({1}), {2}));
  optim::Sgd sgd({good, narrow, repeated});
  CHECK_ERROR(InputError, step_on_sum(sgd, {good, narrow}), "only f32 parameters can be trained");
  CHECK_ERROR(InputError, step_on_sum(sgd, {good, repeated}), "share memory");
  CHECK_ERROR(InputError, step_on_sum(sgd, {Parameter(floats({1}))}),
              "none of the optimizer's 3 parameters");
  CHECK_VALUES(good, {1});
}

BOOST_AUTO_TEST_CASE(bad_settings_are_errors) {
  const Parameter weight(floats({1}));
  CHECK_ERROR(InputError, optim::Sgd(std::vector<Parameter>()), "it was given no parameters");
  CHECK_ERROR(InputError, optim::Sgd({weight}, {.learning_rate = -1}),
              "learning_rate must be at least 0");
  CHECK_ERROR(InputError, optim::Sgd({weight}, {.nesterov = true}), "nesterov needs a momentum");
  CHECK_ERROR(InputError, optim::Adam({weight}, {.beta2 = 1}),
              "beta2 must be at least 0 and below 1");
  CHECK_ERROR(InputError, weight.freeze({.start = {0}, .stop = {2}}),
              "from [0] to [2] is not within [1]");
}

BOOST_AUTO_TEST_SUITE_END()
