// Tape::Checkpoint must change the memory of a backward pass, and none of its results.

#include <optional>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace checkpoint_test {

struct Outcome {
  std::vector<std::vector<float>> gradients;
  std::vector<float> running_mean;
  size_t peak_bytes;
};

/// Each block draws a random mask, updates statistics in place, and has a gradient of its own.
Outcome train(bool checkpoints) {
  const Context context = test::context("highway");
  const nn::Layer doubled = nn::function([](const Tensor& x) {
    return custom_gradient(
        {x}, [](const auto& in) { return in[0]; },
        [](const Tensor& upstream, const auto&, const Tensor&) {
          return std::vector{2 * upstream};
        });
  });
  std::vector<nn::Layer> blocks(12, nn::identity());
  for (nn::Layer& block : blocks) {
    block = nn::residual(nn::sequential(nn::dense(256), nn::gelu(), nn::layer_norm(), nn::tanh(),
                                        nn::dense(8), nn::dropout(0.3), nn::batch_norm(), doubled));
  }
  const nn::Layer network = nn::sequential(blocks).build(context, nn::input({8}));
  Tensor x = context.random({512, 8});
  const Tape tape;
  for (const nn::Layer& block : blocks) {
    std::optional<Tape::Checkpoint> checkpoint;
    if (checkpoints) checkpoint.emplace();
    x = block(x);
  }
  const Tensor loss = mean(x * x);
  Outcome outcome;
  // The second pass must find all that the first did.
  tape.gradients(loss);
  const Gradients gradients = tape.gradients(loss);
  for (const Parameter& parameter : network.parameters()) {
    outcome.gradients.push_back(gradients[parameter].to_vector());
  }
  outcome.running_mean = network.parameter("3.body.6.running_mean").value().to_vector();
  outcome.peak_bytes = context.memory_statistics().peak_bytes;
  return outcome;
}

}  // namespace checkpoint_test

BOOST_AUTO_TEST_SUITE(checkpoint_test)

BOOST_AUTO_TEST_CASE(gradients_are_the_same_in_less_memory) {
  const Outcome kept = train(false);
  const Outcome recomputed = train(true);
  BOOST_CHECK(recomputed.gradients == kept.gradients);
  BOOST_TEST(recomputed.running_mean == kept.running_mean);
  BOOST_TEST(recomputed.peak_bytes < kept.peak_bytes / 3);
}

BOOST_AUTO_TEST_CASE(only_what_a_gradient_reads_runs_again) {
  const Context context = test::context();
  const Tensor x = context.from_data({2}, {0.5, 2}).set_requires_grad();
  const Tape tape;
  const auto [first, second] = [&] {
    const Tape::Checkpoint outer;
    const Tensor inner = sqrt(x);
    const Tape::Checkpoint nested;
    return std::pair(log(inner), log10(x));
  }();
  // The slopes are 1 / 2x and 1 / (x ln 10).
  CHECK_VALUES(tape.gradients(sum(first + second)) [x], { 1.868589, 0.467147 }, 1e-6);
  BOOST_TEST(test::statistics(context, "sqrt", "reference").calls == 2);
  BOOST_TEST(test::statistics(context, "log", "reference").calls == 1);
  const Tensor other = context.from_data({2}, {1, 100});
  CHECK_VALUES(tape.replay(context, {{x, other}}, {second})[0], {0, 2});
}

BOOST_AUTO_TEST_CASE(an_input_that_has_changed_is_an_error) {
  const Context context = test::context();
  const Tensor x = context.ones({2}).set_requires_grad();
  const Tensor offset = context.ones({2});
  const Tape tape;
  const Tape::Checkpoint checkpoint;
  const Tensor loss = sum(log(x + offset));
  fill_in_place(offset, 5);
  CHECK_ERROR(InputError, tape.gradients(loss), "changed in place");
}

BOOST_AUTO_TEST_CASE(a_narrow_weights_gradient_decodes_a_tile_at_a_time) {
  const Context context = test::context("highway");
  const Tensor weight = context.random({4200, 1600}, Distribution::uniform(-1, 1), DType::bf16);
  const Tensor x = context.random({3, 1600}).set_requires_grad();
  const Tensor upstream = context.random({3, 4200}, Distribution::uniform(-1, 1));
  const Tape tape;
  const Tensor y = linear(x, weight);
  context.reset_peak_bytes();
  const Tensor gradient = tape.gradients(y, upstream)[x];
  BOOST_TEST(context.memory_statistics().peak_bytes < weight.byte_size() * 3 / 2);
  const std::vector<float> whole = matmul(upstream, cast(weight, DType::f32)).to_vector();
  CHECK_VALUES(gradient, {whole.begin(), whole.end()}, 1e-4);
}

BOOST_AUTO_TEST_SUITE_END()
