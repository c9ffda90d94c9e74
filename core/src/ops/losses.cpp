#include <cmath>

#include "ops/common.hpp"

namespace ferrule {

using namespace detail;

namespace {

constexpr int kIgnoredLabel = -100;

void require_like_prediction(std::string_view op, const Tensor& prediction, const Tensor& target) {
  require_float(op, prediction);
  require_same_dtype(op, prediction, target);
  // Broadcasting [n] against [n, 1] would give a plausible, wrong loss.
  if (prediction.shape() != target.shape()) {
    refuse("{}: prediction {} and target {} differ in shape", op, prediction, target);
  }
}

Tensor weighted(const Tensor& terms, const Tensor& weight) {
  return weight.defined() ? terms * broadcast(widened(weight), terms.shape()) : terms;
}

/// `weight` broadcasts along the classes, or is undefined.
Tensor label_loss(const Tensor& log_probabilities, const Tensor& labels, int classes,
                  const Tensor& weight, double smoothing) {
  const Tensor index = unsqueeze(labels, classes);
  const Tensor counts = 1 - eq(index, kIgnoredLabel);
  const Tensor chosen = index * counts;
  const Tensor terms = weighted(log_probabilities, weight);
  Tensor of_labels = gather(terms, chosen, classes);
  if (smoothing != 0) {
    of_labels = (1 - smoothing) * of_labels + smoothing * mean(terms, {classes}, true);
  }
  const Tensor total =
      weight.defined()
          ? sum(where(counts, gather(broadcast(weight, terms.shape()), chosen, classes), 0))
          : cast(sum(counts), DType::f32);
  return -sum(where(counts, of_labels, 0)) / total;
}

/// log(1 + exp(x)). The maximum shares its slope at 0, where abs has none.
Tensor softplus_of(const Tensor& x) {
  const Tensor small = exp(-abs(x));
  // log(1 + y) would lose a y that is below f32's epsilon.
  return maximum(x, 0) + where(lt(small, 1e-3), small * (1 - small / 2), log(1 + small));
}

// PyTorch's slope stays finite at 0 and 1, which that of the clamped logarithms would not.
constexpr OpDefinition kBinaryCrossEntropy{
    .name = "binary_cross_entropy",
    .min_inputs = 2,
    .infer = like_float_input,
    .saves = {kInput0 | kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          const Tensor& p = b.input(0);
          if (input == 1) return b.upstream() * (log(1 - p) - log(p));
          return b.upstream() * (p - b.input(1)) / maximum(p * (1 - p), 1e-12);
        },
    .compose =
        [](const OpCall& call, const TensorSpec&) {
          const Tensor& p = call.inputs[0];
          const Tensor& target = call.inputs[1];
          return (target - 1) * maximum(log(1 - p), -100) - target * maximum(log(p), -100);
        },
};

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  return cross_entropy(logits, labels, {});
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels,
                     const CrossEntropyOptions& options) {
  require_float("cross_entropy", logits);
  const bool is_soft = is_float(labels.dtype()) && labels.shape() == logits.shape();
  const Tensor index = narrowed(labels);
  if (!is_soft) require_indices("cross_entropy", index);
  const int classes = logits.rank() == 1 ? 0 : 1;
  Shape expected;
  Shape along;
  for (int dim = 0; dim < logits.rank(); ++dim) {
    if (dim != classes) expected.push_back(logits.shape(dim));
    along.push_back(dim == classes ? logits.shape(dim) : 1);
  }
  if (logits.rank() == 0 || (!is_soft && labels.shape() != expected)) {
    refuse("cross_entropy: logits {} need labels of shape {}, but got {}", logits.shape(), expected,
           labels.shape());
  }
  if (options.weight.defined() && options.weight.shape() != Shape{logits.shape(classes)}) {
    refuse("cross_entropy: the weight is {}, but there are {} classes", options.weight,
           logits.shape(classes));
  }
  const double smoothing = options.label_smoothing;
  if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1) {
    refuse("cross_entropy: label_smoothing must be between 0 and 1, not {}", smoothing);
  }
  return composed("cross_entropy", [&] {
    const Tensor log_probabilities = log_softmax(widened(logits), classes);
    const Tensor weight =
        options.weight.defined() ? reshape(widened(options.weight), along) : Tensor();
    if (!is_soft) {
      return cast(label_loss(log_probabilities, index, classes, weight, smoothing), logits.dtype());
    }
    const Tensor target =
        (1 - smoothing) * widened(labels) + smoothing / static_cast<double>(logits.shape(classes));
    return cast(-mean(sum(weighted(log_probabilities * target, weight), {classes})),
                logits.dtype());
  });
}

Tensor binary_cross_entropy(const Tensor& prediction, const Tensor& target, const Tensor& weight) {
  require_like_prediction("binary_cross_entropy", prediction, target);
  const Tensor terms = run(kBinaryCrossEntropy, {widened(prediction), widened(target)});
  return composed("binary_cross_entropy",
                  [&] { return cast(mean(weighted(terms, weight)), prediction.dtype()); });
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                        const BinaryCrossEntropyOptions& options) {
  require_like_prediction("binary_cross_entropy_with_logits", logits, target);
  return composed("binary_cross_entropy_with_logits", [&] {
    const Tensor x = widened(logits);
    const Tensor y = widened(target);
    const Tensor terms =
        weighted(y * softplus_of(-x), options.pos_weight) + (1 - y) * softplus_of(x);
    return cast(mean(weighted(terms, options.weight)), logits.dtype());
  });
}

Tensor mse_loss(const Tensor& prediction, const Tensor& target) {
  require_like_prediction("mse_loss", prediction, target);
  const Tensor difference = widened(prediction) - widened(target);
  return cast(mean(difference * difference), prediction.dtype());
}

}  // namespace ferrule
