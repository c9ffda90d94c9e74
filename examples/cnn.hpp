// A small convolutional network for Fashion-MNIST, and its training step.
#pragma once

#include <ferrule/ferrule.hpp>

namespace cnn {

namespace nn = ferrule::nn;
using ferrule::Tensor;

constexpr int64_t kSide = 28;
constexpr int64_t kClasses = 10;
constexpr int64_t kBatchSize = 64;
constexpr double kLearningRate = 2e-3;

inline nn::Layer make_network(const ferrule::Context& context) {
  return nn::sequential(context, nn::input({1, kSide, kSide}),
                        nn::conv2d(16, {.kernel = 3, .padding = 1}), nn::relu(), nn::max_pool2d(2),
                        nn::conv2d(32, {.kernel = 3, .padding = 1}), nn::relu(), nn::max_pool2d(2),
                        nn::flatten(), nn::dense(128), nn::relu(), nn::dense(kClasses));
}

/// From bytes [batch, 28, 28] to floats [batch, 1, 28, 28] between 0 and 1.
inline Tensor images_from(const Tensor& pixels) {
  return pixels.cast(ferrule::DType::f32).reshape({-1, 1, kSide, kSide}) / 255;
}

/// Returns the loss before the update.
inline Tensor train_step(const nn::Layer& network, ferrule::optim::Optimizer& optimizer,
                         const Tensor& pixels, const Tensor& labels) {
  const Tensor images = images_from(pixels);
  const ferrule::Tape tape;
  Tensor loss = cross_entropy(network(images), labels);
  optimizer.step(tape.gradients(loss));
  return loss;
}

}  // namespace cnn
