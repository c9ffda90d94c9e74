#include "onnx/fixtures.hpp"

using namespace ferrule;

namespace training_test {

const std::string kNetwork = "convolutional_torchscript";

Tensor loss_of(const Context& context, const nn::Layer& network, const std::string& name) {
  return sum(sin(test::run_on_recorded(context, network, name)[0].tensor));
}

}  // namespace training_test

BOOST_AUTO_TEST_SUITE(training_test)

BOOST_AUTO_TEST_CASE(gradients_are_pytorchs) {
  const Context context = test::context("highway");
  for (const std::string name : {"encoder_torchscript", "convolutional_torchscript"}) {
    const nn::Layer network = onnx::load(context, test::onnx_path(name));
    const Tape tape;
    const Gradients gradients = tape.gradients(loss_of(context, network, name));
    const std::vector<NamedTensor> expected = test::recorded(context, name, "grad");
    BOOST_TEST(network.parameters().size() == expected.size());
    for (const auto& [key, wanted] : expected)
      test::check_same(key, gradients[network.parameter(key)], wanted);
  }
}

BOOST_AUTO_TEST_CASE(each_operators_gradient_is_its_slope) {
  constexpr double kStep = 1e-3;
  const Context context = test::context();
  int64_t checked = 0;
  for (const std::string name :
       {"functions", "reductions", "movement", "layers", "transformers", "sampling", "control"}) {
    const nn::Layer network = onnx::load(context, test::onnx_path(name));
    std::vector<NamedTensor> inputs = test::recorded(context, name, "in");
    std::map<std::string, Tensor> directions;
    for (auto& [key, x] : inputs) {
      if (x.dtype() != DType::f32 || key == "unusual") continue;
      x = x.to(context).set_requires_grad();
      directions[key] = context.random(x.shape(), Distribution::uniform(-1, 1));
    }
    const auto outputs_at = [&](double distance) {
      std::vector<NamedTensor> moved = inputs;
      for (auto& [key, x] : moved) {
        if (directions.contains(key)) x = x + directions[key] * distance;
      }
      return network.as<onnx::Model>().run(moved);
    };
    const auto ahead = outputs_at(kStep);
    const auto behind = outputs_at(-kStep);
    Tape tape;
    const auto outputs = outputs_at(0);
    tape.stop();
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index].tensor.dtype() != DType::f32) continue;
      const Tensor weights = context.random(outputs[index].tensor.shape());
      const double slope =
          sum((ahead[index].tensor - behind[index].tensor) * weights).item() / (2 * kStep);
      if (slope == 0 || std::isnan(slope)) continue;
      const Gradients gradients = tape.gradients(outputs[index].tensor, weights);
      double predicted = 0;
      for (const auto& [key, x] : inputs) {
        if (gradients.find(x).defined()) predicted += sum(gradients[x] * directions[key]).item();
      }
      BOOST_TEST_CONTEXT(outputs[index].name)
      BOOST_TEST(std::abs(predicted - slope) < 0.01 * (1 + std::abs(slope)));
      ++checked;
    }
  }
  BOOST_TEST(checked > 100);
}

BOOST_AUTO_TEST_CASE(statistics_are_buffers_and_settings_are_no_parameters) {
  const Context context = test::context();
  BOOST_TEST(
      onnx::load(context, test::onnx_path(kNetwork)).parameter("first.1.running_var").is_buffer());
  BOOST_TEST(onnx::load(context, test::onnx_path("positions")).named_parameters().empty());
}

BOOST_AUTO_TEST_CASE(a_folded_network_follows_its_training_and_saves_its_own_weights) {
  const test::TempDir folder;
  const std::string before = test::read_file(test::onnx_path(kNetwork));
  const Context context = test::context("highway");
  const nn::Layer network = onnx::load(context, test::onnx_path(kNetwork));
  const float first_loss = loss_of(context, network, kNetwork).item();
  optim::Sgd sgd(network.parameters(), {.learning_rate = 1e-3});
  for (int step = 0; step < 3; ++step) {
    const Tape tape;
    sgd.step(tape.gradients(loss_of(context, network, kNetwork)));
  }
  network.parameter("second.1.running_var").assign(context.full({6}, 3));
  const Tensor trained = loss_of(context, network, kNetwork);
  BOOST_TEST(std::abs(trained.item() - first_loss) > 1);

  save_weights(network, folder.path() / "weights.safetensors");
  const nn::Layer unfolded = onnx::load(context, test::onnx_path(kNetwork), {.optimize = false});
  load_weights(unfolded, folder.path() / "weights.safetensors");
  test::check_same("loss", loss_of(context, unfolded, kNetwork), trained);
  BOOST_CHECK(test::read_file(test::onnx_path(kNetwork)) == before);
}

BOOST_AUTO_TEST_CASE(an_imported_network_is_a_part_of_a_new_one) {
  const Context context = test::context();
  const nn::Layer body = onnx::load(context, test::onnx_path("convolutional_dynamo")).freeze();
  const nn::Layer network =
      nn::sequential(context, nn::input({2, 10, 10}), body, nn::flatten(), nn::dense(3));
  BOOST_TEST(network.parameter("2.weight").value().shape() == (Shape{3, 2 * 6 * 6}));
  const Tape tape;
  BOOST_TEST(tape.gradients(sum(network(context.ones({4, 2, 10, 10})))).entries().size() == 2U);
}

BOOST_AUTO_TEST_CASE(inferring_shapes_leaves_the_network_as_it_was) {
  const Context context = test::context();
  for (const std::string name : {"encoder_torchscript", "encoder_dynamo"}) {
    const nn::Layer network = onnx::load(context, test::onnx_path(name));
    Tensor y;
    const Tensor tokens = context.zeros({7, 5}, DType::i32);
    nn::infer_shapes([&] { y = network(tokens, tokens + 1); });
    BOOST_TEST(to_string(y) == "f32[7, 5, 3]");
    test::check_outputs(context, name, test::run_on_recorded(context, network, name));
  }
}

BOOST_AUTO_TEST_SUITE_END()
