// Fine-tunes the parameters of an ONNX classifier whose names start with one of the prefixes.
// BATCH has images and labels, and the losses that make_onnx_network.py got from PyTorch.
// Usage: onnx_fine_tuning MODEL BATCH WEIGHTS_OUT PREFIX...
#include <ferrule/ferrule.hpp>
#include <ferrule/onnx.hpp>
#include <filesystem>
#include <iostream>

using namespace ferrule;

int main(int argc, char** argv) try {
  if (argc < 5) throw InputError("usage: onnx_fine_tuning MODEL BATCH WEIGHTS_OUT PREFIX...");
  const Context context = Context::open();
  const nn::Layer network = onnx::load(context, argv[1]).freeze();
  for (const auto& [name, parameter] : network.named_parameters()) {
    for (const char* prefix : std::span(argv + 4, argv + argc)) {
      if (name.starts_with(prefix)) parameter.unfreeze();
    }
  }

  const TensorFile batch = read_safetensors(context, argv[2]);
  optim::Sgd sgd(network.parameters(), {.learning_rate = 0.01, .momentum = 0.9});
  float difference = 0;
  for (const float expected : batch.tensor("losses").to_vector()) {
    const Tape tape;
    const Tensor loss = cross_entropy(network(batch.tensor("images")), batch.tensor("labels"));
    sgd.step(tape.gradients(loss));
    std::cout << "loss " << loss.item() << ", in PyTorch " << expected << '\n';
    if (const float own = std::abs(loss.item() - expected); !(own <= difference)) difference = own;
  }

  // load_weights(onnx::load(context, MODEL), WEIGHTS_OUT) brings the result back.
  const auto is_output = [&](const char* input) {
    return std::filesystem::exists(argv[3]) && std::filesystem::equivalent(input, argv[3]);
  };
  if (is_output(argv[1]) || is_output(argv[2])) throw InputError("WEIGHTS_OUT is an input");
  save_weights(network, argv[3]);
  std::cout << "the losses are within " << std::scientific << difference << " of PyTorch's\n";
  return difference < 1e-3 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
