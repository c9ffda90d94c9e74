#include "fixture.hpp"

using namespace ferrule;

namespace training_test {

using Clip = std::function<Gradients(const Gradients&)>;

/// Two parameters, whose loss is the sum of their squares.
struct Bowl : test::OnReference {
  TensorFile file = test::from_pytorch(context);
  Parameter first{floats({1, -2, 0.5})};
  Parameter second{floats({0.25, -0.125})};

  void descend(optim::Optimizer& optimizer, int steps, const Clip& clip = std::identity()) const {
    for (int step = 0; step < steps; ++step) {
      const Tape tape;
      optimizer.step(clip(tape.gradients(sum(first * first) + sum(second * second))));
    }
  }
  void check_position(const std::string& name) const {
    test::check_close(concat({first, second}), file.tensor("steps/" + name));
  }
  void check_rates(const std::string& name, const optim::Schedule& schedule) const {
    std::vector<float> rates(9);
    for (int step = 0; step < 9; ++step) rates[step] = static_cast<float>(schedule(step));
    test::check_close(floats(rates), file.tensor("rates/" + name));
  }
  /// Takes two steps with each, and passes the state between them through a file.
  void resume(optim::Optimizer& before, optim::Optimizer& after) const {
    descend(before, 2);
    std::vector<NamedTensor> state;
    for (const auto& [name, buffer] : before.state()) state.push_back({name, buffer});
    const test::TempDir folder;
    const std::string path = folder.path() / "optimizer.safetensors";
    write_safetensors(path, state);
    const TensorFile saved = read_safetensors(context, path);
    for (const auto& [name, buffer] : after.state()) buffer.assign(saved.tensor(name));
    descend(after, 2);
  }
};

}  // namespace training_test

BOOST_FIXTURE_TEST_SUITE(training_test, Bowl)

BOOST_AUTO_TEST_CASE(adamw_matches_pytorch) {
  optim::AdamW adamw({first, second}, {.learning_rate = 0.1});
  descend(adamw, 4);
  check_position("adamw");
}

BOOST_AUTO_TEST_CASE(adamw_resumes_from_saved_state) {
  const optim::AdamWOptions options{
      .learning_rate = 0.1, .beta1 = 0.8, .beta2 = 0.9, .eps = 1e-3, .weight_decay = 0.5};
  optim::AdamW before({first, second}, options);
  optim::AdamW after({first, second}, options);
  resume(before, after);
  check_position("tuned_adamw");
}

BOOST_AUTO_TEST_CASE(sgd_resumes_from_saved_state) {
  optim::Sgd before({first, second}, {.learning_rate = 0.1, .momentum = 0.9});
  optim::Sgd after({first, second}, {.learning_rate = 0.1, .momentum = 0.9});
  resume(before, after);
  check_position("momentum");
}

BOOST_AUTO_TEST_CASE(clipping_by_norm_matches_pytorch) {
  optim::Sgd sgd({first, second}, {.learning_rate = 0.2});
  descend(sgd, 4, [](const Gradients& gradients) { return optim::clip_by_norm(gradients, 2.5); });
  check_position("by_norm");
}

BOOST_AUTO_TEST_CASE(clipping_by_value_matches_pytorch) {
  optim::Sgd sgd({first, second}, {.learning_rate = 0.2});
  descend(sgd, 4, [](const Gradients& gradients) { return optim::clip_by_value(gradients, 1.5); });
  check_position("by_value");
}

BOOST_AUTO_TEST_CASE(schedules_match_pytorch) {
  check_rates("cosine", optim::cosine_schedule(0.5, 8));
  const auto warm = optim::cosine_schedule(0.5, 8, {.warmup_steps = 3, .final_rate = 0.05});
  check_rates("warm_cosine", warm);
  BOOST_TEST(warm(100) == 0.05);
  check_rates("step", optim::step_schedule(0.5, 3, 0.5));
}

BOOST_AUTO_TEST_CASE(a_clipped_training_step_runs_without_values) {
  const Context planner = test::context("void");
  const auto net =
      nn::sequential(planner, nn::input({4}), nn::dense(3), nn::batch_norm(), nn::dropout());
  optim::AdamW adamw(net.parameters());
  const Tape tape;
  const Gradients gradients = tape.gradients(sum(net(planner.zeros({2, 4}))));
  const Gradients clipped = optim::clip_by_value(optim::clip_by_norm(gradients, 1), 1);
  adamw.step(clipped);
  BOOST_TEST(clipped[net.parameter("0.weight")].shape() == (Shape{3, 4}));
}

BOOST_AUTO_TEST_CASE(bad_settings_name_the_cause) {
  CHECK_ERROR(InputError, optim::clip_by_norm({}, -1), "clip_by_norm: max_norm must be at least 0");
  CHECK_ERROR(InputError, optim::global_norm({}), "there are no gradients");
  CHECK_ERROR(InputError, optim::cosine_schedule(1, 5, {.warmup_steps = 5}),
              "warmup_steps < steps");
  CHECK_ERROR(InputError, optim::step_schedule(1, 0), "the period must be at least 1");
  CHECK_ERROR(InputError, optim::step_schedule(1, 2)(-1), "no step -1");
}

BOOST_AUTO_TEST_SUITE_END()
