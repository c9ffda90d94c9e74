// Loads a state_dict that make_pytorch_weights.py saved, and compares the logits with PyTorch's.
// Usage: pytorch_weights WEIGHTS OUTPUTS
#include <ferrule/ferrule.hpp>
#include <iostream>

using namespace ferrule;

int main(int argc, char** argv) try {
  if (argc != 3) throw InputError("usage: pytorch_weights WEIGHTS OUTPUTS");
  const Context context = Context::open();
  const nn::Layer network = nn::sequential(
      context, nn::input({3, 8, 8}),
      nn::conv2d(4, {.kernel = 3, .stride = 2, .padding = 1}).named("conv"),
      nn::batch_norm().named("norm"), nn::relu(), nn::flatten(), nn::dense(5).named("head"));

  // Loading is strict: every other tensor and parameter must find its match by name.
  load_weights(network, argv[1],
               {.renames = {{"fc.*", "head.*"}}, .ignore = {"*.num_batches_tracked"}});
  network.eval();

  const TensorFile pytorch = read_safetensors(context, argv[2]);
  const Tensor logits = network(pytorch.tensor("images"));
  const float difference = amax(abs(logits - pytorch.tensor("logits"))).item();
  const bool agrees = difference < 1e-5;
  std::cout << logits << (agrees ? " agrees with" : " differs from") << " PyTorch, to within "
            << difference << '\n';
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
