#include <cmath>

#include "ferrule/optim.hpp"
#include "layers/binary_layer.hpp"

namespace ferrule::tinyfoa {
namespace {

class BinaryDense final : public BinaryLayer {
 public:
  BinaryDense(int64_t inputs, int64_t width, int64_t classes, Readout readout)
      : BinaryLayer("binary_dense", {.outputs = width, .inputs = inputs}, classes, readout) {}

  Tensor sums(const Tensor& x) const override {
    const Tensor offsets = final_offsets_.defined() ? final_offsets_ : unscaled_offsets();
    return linear(x, weight_bits(), offsets) * weight_scale();
  }

  void finish() override { final_offsets_ = unscaled_offsets(); }
  void drop_cache() override { final_offsets_ = {}; }

  Tensor block_input(const Tensor& x, Range columns) const override {
    return fills_words(columns) ? slice(x, 1, columns.start, columns.stop)
                                : input_values(x, columns);
  }

  std::unique_ptr<PartOptimizer> optimizer_for(const LatentPart& part) const override {
    return std::make_unique<Optimizer>(*this, part);
  }

 private:
  // Latent weights never leave [-1, 1], so the straight-through gradient has nothing to mask.
  class Optimizer final : public PartOptimizer {
   public:
    Optimizer(const BinaryDense& layer, const LatentPart& part)
        : layer_(layer),
          part_(part),
          latent_(squeeze(part.values, 0)),
          mean_(slice(flatten(layer.input_mean()), 0, part.columns.start, part.columns.stop)) {
      const Context& context = latent_.context();
      moments_ = Parameter::buffer(context.zeros({2, part.rows.size(), part.columns.size()}));
      steps_ = Parameter::buffer(context.zeros({}, DType::i32));
      signs_ = layer.fills_words(part.columns)
                   ? slice_block(layer.weight_bits(), {part.rows.start, part.columns.start},
                                 {part.rows.stop, part.columns.stop})
                   : context.zeros(latent_.shape(), DType::bits);
    }

    void step(const Tensor& dz, const Tensor& input, double learning_rate) override {
      steps_.assign(steps_ + 1);
      optim::binary_adam_step({latent_, moments_, signs_, part_.magnitudes}, dz, input, mean_,
                              steps_, {.learning_rate = learning_rate});
      if (!layer_.fills_words(part_.columns)) layer_.store_signs(part_);
    }
    std::vector<NamedParameter> state() const override {
      return {{"moments", moments_}, {"steps", steps_}};
    }

   private:
    const BinaryDense& layer_;
    LatentPart part_;
    Tensor latent_;
    Tensor mean_;
    /// The layer's own bits, unless the part shares a word with its neighbour.
    Tensor signs_;
    Parameter moments_;
    Parameter steps_;
  };

  /// The mean has a product of its own, so that x can stay in bits.
  Tensor unscaled_offsets() const {
    return bias() / weight_scale() - flatten(linear(input_mean(), weight_bits()));
  }

  bool fills_words(Range columns) const {
    return columns.start % kWordBits == 0 &&
           (columns.stop % kWordBits == 0 || columns.stop == geometry().inputs);
  }

  void build(const Tensor& x) override {
    // Thresholds that differ let units with the same few signs tell different things.
    const double bound = votes() ? 1 : 1 / std::sqrt(static_cast<double>(geometry().inputs));
    declare(x.context(), {geometry().outputs, geometry().inputs}, {geometry().outputs},
            nn::init::uniform(-bound, bound));
  }

  Activations activate(const Tensor& z) override {
    const Tensor scale = mean(abs(z.detach()));
    return {relu(binarize(z)), scale};
  }

  Tensor final_offsets_;
};

}  // namespace

nn::Layer binary_dense(int64_t inputs, int64_t width, int64_t classes, Readout readout) {
  return nn::make<BinaryDense>(inputs, width, classes, readout);
}

}  // namespace ferrule::tinyfoa
