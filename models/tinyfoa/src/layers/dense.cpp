#include <cmath>

#include "layers/binary_layer.hpp"

namespace ferrule::tinyfoa {
namespace {

class BinaryDense final : public BinaryLayer {
 public:
  BinaryDense(int64_t inputs, int64_t width, int64_t classes)
      : BinaryLayer("binary_dense", {.outputs = width, .inputs = inputs}, classes) {}

  Tensor sums(const Tensor& x) const override {
    // The mean has a product of its own, so that x can stay in bits.
    const Tensor& scale = weight_scale();
    return linear(x, weight_bits()) * scale +
           (bias() - linear(input_mean(), weight_bits()) * scale);
  }

  Tensor block_input(const Tensor& x, Range columns) const override {
    return input_values(x, columns);
  }

  // Latent weights never leave [-1, 1], so the straight-through gradient has nothing to mask.
  Tensor weight_gradient(const Tensor& dz, const Tensor& input,
                         const Tensor& latent) const override {
    return reshape(matmul(transpose(dz), input), latent.shape());
  }

 private:
  void build(const Tensor& x) override {
    const double bound = 1 / std::sqrt(static_cast<double>(geometry().inputs));
    declare(x.context(), {geometry().outputs, geometry().inputs}, {geometry().outputs},
            nn::init::uniform(-bound, bound));
  }

  Activations activate(const Tensor& z) override {
    const Tensor scale = mean(abs(z.detach()));
    return {relu(binarize(z)), scale};
  }
};

}  // namespace

nn::Layer binary_dense(int64_t inputs, int64_t width, int64_t classes) {
  return nn::make<BinaryDense>(inputs, width, classes);
}

}  // namespace ferrule::tinyfoa
