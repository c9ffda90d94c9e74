// Learns exclusive or, which no linear model can, and says which backend library did the work.
#include <ferrule/ferrule.hpp>
#include <ferrule/tinyfoa.hpp>
#include <iostream>

int main() {
  using namespace ferrule;
  const Context context = Context::open();
  const std::vector<int32_t> answers{0, 1, 1, 0};
  const Tensor points = context.from_data<float>({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1});
  const Tensor labels = context.from_data({4}, answers);

  auto net = nn::sequential(context, nn::input({2}), nn::dense(32), nn::relu(), nn::dense(2));
  optim::Adam adam(net.parameters(), {.learning_rate = 0.02});
  for (int step = 0; step < 200; ++step) {
    Tape tape;
    adam.step(tape.gradients(cross_entropy(net(points), labels)));
  }
  const float loss = cross_entropy(net(points), labels).item();

  // A call into the second library, so that it must link and load.
  const auto data =
      tinyfoa::dataset_in_memory("xor", {1}, DType::u8, std::vector<std::byte>(4), answers);
  if (!(loss < 0.05F) || data->class_count() != 2) {
    std::cerr << "loss " << loss << ", " << data->class_count() << " classes\n";
    return 1;
  }
  std::cout << "learned with " << context.backends().front().library << '\n';
}
