#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Tensor likelihood_loss(const Call& call, const Tensor& log_probabilities) {
  Tensor labels = call.indices(1, 0);
  Tensor counted = uniform(call.context(), labels.shape(), 1, DType::i32);
  if (call.has("ignore_index")) {
    counted = labels != std::clamp<int64_t>(call.integer("ignore_index", 0), INT32_MIN, INT32_MAX);
    labels = where(counted, labels, 0);
  }
  Tensor weights = cast(counted, DType::f32);
  if (call.has(2))
    weights = weights * reshape(index_select(call[2], flatten(labels)), labels.shape());
  const Tensor chosen = squeeze(gather(log_probabilities, unsqueeze(labels, 1), 1), 1);
  Tensor losses = where(counted, -chosen, 0) * weights;
  const std::string reduction = call.text("reduction", "mean");
  if (reduction == "none") return losses;
  return reduction == "sum" ? sum(losses) : sum(losses) / sum(weights);
}

Values softmax_loss(const Call& call) {
  const Tensor log_probabilities = log_softmax(call[0], 1);
  return {likelihood_loss(call, log_probabilities), log_probabilities};
}

constexpr auto kLosses = std::to_array<Operator>({
    {"NegativeLogLikelihoodLoss", 12, "FIf", "ignore_index reduction=none|sum|mean",
     [](const Call& call) { return likelihood_loss(call, call[0]); }},
    {"SoftmaxCrossEntropyLoss", 12, "FIf", "ignore_index reduction=none|sum|mean", softmax_loss, 2},
});

}  // namespace

Operators losses_operators() { return kLosses; }

}  // namespace ferrule::onnx
