#include "ferrule/optim.hpp"
#include "layers/binary_layer.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kWindow = 3;
/// The most weights that are unpacked to floats at a time.
constexpr int64_t kUnpackedWeights = int64_t{1} << 22;

class BinaryLocallyConnected final : public BinaryLayer {
 public:
  BinaryLocallyConnected(const Shape& image, int64_t channels, int64_t classes)
      : BinaryLayer("binary_locally_connected",
                    {.positions = image[1] * image[2],
                     .outputs = channels,
                     .inputs = image[0],
                     .taps = kWindow * kWindow},
                    // The head is as large as an image for each class and channel, too much to
                    // keep moments for.
                    classes, Readout::fixed),
        height_(image[1]),
        width_(image[2]) {
    norm_.eval();
  }

  Tensor sums(const Tensor& x) const override {
    const Tensor images = block_input(x, {0, geometry().inputs}) * weight_scale();
    const int64_t band =
        std::max<int64_t>(1, kUnpackedWeights / (geometry().weight_count() / height_));
    if (band >= height_) {
      return locally_connected2d(images, as_windows(unpack_bits(weight_bits(), -1)), bias(),
                                 {.padding = 1});
    }
    const Tensor bordered = pad2d(images, {0, 0, 1, 1});
    std::vector<Tensor> bands;
    for (int64_t row = 0; row < height_; row += band) {
      const Tensor weight = unpack_bits(slice(weight_bits(), 0, row, row + band), -1);
      bands.push_back(locally_connected2d(slice(bordered, 2, row, row + band + kWindow - 1),
                                          as_windows(weight), slice(bias(), 1, row, row + band),
                                          {.padding = {0, 1}}));
    }
    return concat(bands, 2);
  }

  std::vector<Parameter> activation_parameters() const override { return norm_.parameters(); }
  void finish() override { norm_.eval(); }

  Tensor block_input(const Tensor& x, Range columns) const override {
    const int64_t plane = geometry().positions;
    const Range features{columns.start * plane, columns.stop * plane};
    return reshape(
        input_values(x, features) - slice(input_mean(), 1, features.start, features.stop),
        {x.shape(0), columns.size(), height_, width_});
  }

  std::unique_ptr<PartOptimizer> optimizer_for(const LatentPart& part) const override {
    return std::make_unique<Optimizer>(*this, part);
  }

 private:
  class Optimizer final : public PartOptimizer {
   public:
    Optimizer(const BinaryLocallyConnected& layer, const LatentPart& part)
        : layer_(layer), part_(part), adam_({part.values}) {}

    void step(const Tensor& dz, const Tensor& input, double learning_rate) override {
      const Tensor& latent = part_.values;
      adam_.set_learning_rate(learning_rate);
      adam_.step(Gradients({{latent, layer_.weight_gradient(dz, input, latent)}}));
      clamp_in_place(latent, -1, 1);
      layer_.repack(part_);
    }
    std::vector<NamedParameter> state() const override { return adam_.state(); }

   private:
    const BinaryLocallyConnected& layer_;
    LatentPart part_;
    optim::Adam adam_;
  };

  // The product is linear in the weights, so their latent values serve as well as their signs.
  Tensor weight_gradient(const Tensor& dz, const Tensor& input, const Tensor& latent) const {
    const Tape tape;
    const Tensor z = locally_connected2d(input, as_windows(latent), {}, {.padding = 1});
    return tape.gradients(z, dz)[latent];
  }

  void build(const Tensor& x) override {
    const Geometry& sizes = geometry();
    declare(x.context(), {height_, width_, sizes.outputs, sizes.inputs * sizes.taps},
            {sizes.outputs, height_, width_}, nn::init::zeros());
  }

  Tensor as_windows(const Tensor& weight) const {
    return reshape(weight, {-1, width_, weight.shape(-2), weight.shape(-1) / geometry().taps,
                            kWindow, kWindow});
  }

  Tensor threshold_input(const Tensor& z) override { return norm_(z); }

  Activations activate(const Tensor& z) override {
    norm_.train();
    const Tensor positive = relu(norm_(z));
    return {binarize(positive), mean(positive.detach())};
  }

  int64_t height_;
  int64_t width_;
  nn::Layer norm_ = child("norm", nn::batch_norm());
};

}  // namespace

nn::Layer binary_locally_connected(const Shape& image, int64_t channels, int64_t classes) {
  return nn::make<BinaryLocallyConnected>(image, channels, classes);
}

}  // namespace ferrule::tinyfoa
