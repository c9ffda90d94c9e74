// Tensors, views and gradients: fits a line by gradient descent.
#include <ferrule/ferrule.hpp>
#include <iostream>

using namespace ferrule;

int main() try {
  const Context context = Context::open();

  const Tensor matrix = context.from_data({2, 3}, {1, 2, 3, 4, 5, 6});
  std::cout << "a view:    " << matrix.slice(1, 1, 3) << '\n';
  std::cout << "a product: " << matmul(matrix, matrix.transpose()) << '\n';

  // A tape records the ops of its scope, and gives the gradients that were asked for.
  {
    const Tensor x = context.from_data({3}, {1, 2, 3}).set_requires_grad();
    const Tape tape;
    std::cout << "gradient:  " << tape.gradients(sum(x * x))[x] << '\n';
  }

  const Tensor x = context.random({100}, Distribution::uniform(-1, 1));
  const Tensor y = 3 * x - 2;
  const Parameter slope(context.zeros({}));
  const Parameter intercept(context.zeros({}));
  optim::Sgd sgd({slope, intercept}, {.learning_rate = 0.3});
  for (int step = 0; step < 200; ++step) {
    const Tape tape;
    sgd.step(tape.gradients(mse_loss(slope * x + intercept, y)));
  }
  std::cout.precision(3);
  std::cout << "slope " << slope.value().item() << ", intercept " << intercept.value().item()
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
