#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

double epsilon(const Call& call) { return call.real("epsilon", 1e-5); }

Values batch_normalization(const Call& call) {
  const Tensor x = call[0];
  if (!call.flag("training_mode")) {
    if (call.wants(1) || call.wants(2))
      refuse("statistics as outputs need training_mode, of opset 14");
    if (x.rank() < 2) refuse("its input needs a batch and channels, but is {}", x);
    const Tensor factor = call.of_rank(1, 1) * rsqrt(call.of_rank(4, 1) + epsilon(call));
    return {(x - along(call[3], 1, x.rank())) * along(factor, 1, x.rank()) +
            along(call[2], 1, x.rank())};
  }
  const Dims others = joined({0}, axes_from(2, x.rank()));
  const Tensor average = mean(x, others);
  const Tensor variance = var(x, others, {.correction = 0});
  const double kept = call.real("momentum", 0.9);
  return {batch_norm(x, call[1], call[2], average, variance, epsilon(call)),
          call[3] * kept + average * (1 - kept), call[4] * kept + variance * (1 - kept)};
}

/// Over the dimensions from the axis on. The op takes a weight and a bias that have their shape.
template <bool kCentered>
Tensor normalized(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = call.axis(x.rank(), -1);
  const Shape line = part_of(x.shape(), axis);
  const Tensor weight = cast(call[1], x.dtype());
  const Tensor bias = kCentered && call.has(2) ? call[2] : Tensor();
  const auto apply = [&](const Tensor& rows, const Tensor& scale, const Tensor& shift) {
    return kCentered ? layer_norm(rows, scale, shift, epsilon(call))
                     : rms_norm(rows, scale, epsilon(call));
  };
  if (weight.shape() == line && (!bias.defined() || bias.shape() == line))
    return apply(x, weight, bias);
  const Tensor y = reshape(apply(flatten(x, axis), {}, {}), x.shape()) * weight;
  return bias.defined() ? y + bias : y;
}

Values layer_normalization(const Call& call) {
  if (!call.wants(1) && !call.wants(2)) return {normalized<true>(call)};
  // The statistics are f32 whatever the input is.
  const Tensor x = widened(call[0]);
  const Dims dims = axes_from(call.axis(x.rank(), -1), x.rank());
  return {normalized<true>(call), mean(x, dims, true),
          rsqrt(var(x, dims, {.keepdim = true, .correction = 0}) + epsilon(call))};
}

/// Before opset 21, the scale and the bias have an entry for each group.
Tensor group_normalization(const Call& call) {
  const Tensor x = call[0];
  const int64_t groups = checked("num_groups", call.integer("num_groups", 1), 1);
  const auto per_channel = [&](const Tensor& given) {
    if (call.opset() >= 21) return given;
    return flatten(broadcast(unsqueeze(given, 1), {groups, x.shape(1) / groups}));
  };
  return group_norm(x, groups, per_channel(call[1]), per_channel(call[2]), epsilon(call));
}

Tensor lp_normalization(const Call& call) {
  const Tensor x = call[0];
  const Dims dims{call.axis(x.rank(), -1)};
  const Tensor norm =
      call.integer("p", 2) == 1 ? sum(abs(x), dims, true) : sqrt(sum(x * x, dims, true));
  return x / where(norm, norm, 1);
}

Tensor mean_variance_normalization(const Call& call) {
  const Tensor x = call[0];
  const Dims dims = wrap_axes(call.ints("axes", {0, 2, 3}), x.rank());
  return (x - mean(x, dims, true)) /
         (sqrt(var(x, dims, {.keepdim = true, .correction = 0})) + 1e-9);
}

Tensor local_response_normalization(const Call& call) {
  const Tensor x = call[0];
  const int64_t size = checked("size", call.integer("size", 1), 1);
  const Tensor squares =
      mean(unfold(pad_dim(x * x, 1, (size - 1) / 2, size / 2), 1, size, 1), {-1});
  return x /
         pow(squares * call.real("alpha", 1e-4) + call.real("bias", 1), call.real("beta", 0.75));
}

constexpr auto kNormalization = std::to_array<Operator>({
    {"BatchNormalization", 9, "FFFFF", "epsilon momentum training_mode", batch_normalization, 5},
    {"LayerNormalization", 17, "DDd", "axis epsilon stash_type=1", layer_normalization, 3},
    {"RMSNormalization", 23, "FF", "axis epsilon stash_type=1", normalized<false>},
    {"GroupNormalization", 18, "FFF", "epsilon num_groups! stash_type=1", group_normalization},
    {"InstanceNormalization", 6, "FFF", "epsilon",
     [](const Call& call) { return instance_norm(call[0], call[1], call[2], epsilon(call)); }},
    {"LpNormalization", 1, "F", "axis p=1|2", lp_normalization},
    {"MeanVarianceNormalization", 9, "F", "axes", mean_variance_normalization},
    {"LRN", 1, "F", "alpha beta bias size!", local_response_normalization},
});

}  // namespace

Operators normalization_operators() { return kNormalization; }

}  // namespace ferrule::onnx
