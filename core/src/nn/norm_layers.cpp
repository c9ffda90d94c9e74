#include <cmath>

#include "base/refuse.hpp"
#include "device/housekeeping.hpp"
#include "ferrule/nn.hpp"

namespace ferrule::nn {
namespace {

void require_share(const char* kind, const char* role, double value) {
  if (std::isnan(value) || value < 0 || value > 1) {
    refuse("{}: {} must be between 0 and 1, not {}", kind, role, value);
  }
}

Shape last_extents(const std::string& kind, const Tensor& x, int count) {
  if (count < 1 || count > x.rank()) {
    refuse("{}: it cannot normalize the last {} dimensions of {}", kind, count, x);
  }
  return Shape(std::span(x.shape().end() - count, x.shape().end()));
}

class LayerNorm final : public Module {
 public:
  explicit LayerNorm(const LayerNormOptions& options) : Module("layer_norm"), options_(options) {
    if (!options.affine) mark_built();
  }

 private:
  void build(const Tensor& x) override {
    const Shape shape = last_extents(kind(), x, options_.dimensions);
    weight_ = parameter("weight", x.context(), shape, init::constant(1));
    if (options_.bias) bias_ = parameter("bias", x.context(), shape, init::zeros());
  }
  Tensor forward(const Tensor& x) override {
    if (options_.affine) return ferrule::layer_norm(x, weight_, bias_, options_.eps);
    const Tensor rows = ferrule::flatten(x, -last_extents(kind(), x, options_.dimensions).rank());
    return ferrule::layer_norm(rows, {}, {}, options_.eps).reshape(x.shape());
  }

  LayerNormOptions options_;
  Parameter weight_;
  Parameter bias_;
};

class RmsNorm final : public Module {
 public:
  explicit RmsNorm(const RmsNormOptions& options) : Module("rms_norm"), eps_(options.eps) {
    if (!options.affine) mark_built();
  }

 private:
  void build(const Tensor& x) override {
    weight_ = parameter("weight", x.context(), last_extents(kind(), x, 1), init::constant(1));
  }
  Tensor forward(const Tensor& x) override { return ferrule::rms_norm(x, weight_, eps_); }

  double eps_;
  Parameter weight_;
};

class BatchNorm final : public Module {
 public:
  explicit BatchNorm(const BatchNormOptions& options) : Module("batch_norm"), options_(options) {
    require_share("batch_norm", "momentum", options.momentum);
  }

 private:
  void build(const Tensor& x) override {
    if (x.rank() < 2) refuse("{}: the input needs a batch and channels, but is {}", kind(), x);
    const Shape shape{x.shape(1)};
    if (options_.affine) {
      weight_ = parameter("weight", x.context(), shape, init::constant(1));
      bias_ = parameter("bias", x.context(), shape, init::zeros());
    }
    running_mean_ = buffer("running_mean", x.context(), shape, init::zeros());
    running_var_ = buffer("running_var", x.context(), shape, init::constant(1));
  }

  Tensor forward(const Tensor& x) override {
    if (!training()) {
      return ferrule::batch_norm(x, weight_, bias_, running_mean_, running_var_, options_.eps);
    }
    const int64_t channels = running_mean_.value().element_count();
    if (x.rank() < 2 || x.shape(1) != channels) {
      refuse("{}: it has {} channels, but the input is {}", kind(), channels, x);
    }
    if (x.element_count() < 2 * channels) {
      refuse(
          "{}: training needs two values or more in each channel, but the input is {}; use a "
          "larger batch, or eval()",
          kind(), x);
    }
    Tensor output = ferrule::batch_norm(x, weight_, bias_, {}, {}, options_.eps);
    // Detached, so that a tape records these ops for replay but saves nothing for backward.
    const Tensor values = x.detach();
    Dims others{0};
    for (int dim = 2; dim < x.rank(); ++dim) others.push_back(dim);
    blend_into(running_mean_, mean(values, others));
    blend_into(running_var_, var(values, others));
    return output;
  }

  void blend_into(const Tensor& running, const Tensor& latest) const {
    const Tensor blend =
        running * (1 - options_.momentum) + cast(latest, running.dtype()) * options_.momentum;
    detail::move_mapped_to(detail::storage_of(blend).shared_memory(), running);
    slice_write_in_place(running, blend);
  }

  BatchNormOptions options_;
  Parameter weight_;
  Parameter bias_;
  Parameter running_mean_;
  Parameter running_var_;
};

class GroupNorm final : public Module {
 public:
  /// Without `groups`, each channel is one.
  GroupNorm(const char* kind, std::optional<int64_t> groups, const GroupNormOptions& options)
      : Module(kind), groups_(groups), eps_(options.eps) {
    if (!options.affine) mark_built();
  }

 private:
  void build(const Tensor& x) override {
    if (x.rank() < 2) refuse("{}: the input needs a batch and channels, but is {}", kind(), x);
    weight_ = parameter("weight", x.context(), {x.shape(1)}, init::constant(1));
    bias_ = parameter("bias", x.context(), {x.shape(1)}, init::zeros());
  }
  Tensor forward(const Tensor& x) override {
    return groups_ ? ferrule::group_norm(x, *groups_, weight_, bias_, eps_)
                   : ferrule::instance_norm(x, weight_, bias_, eps_);
  }

  std::optional<int64_t> groups_;
  double eps_;
  Parameter weight_;
  Parameter bias_;
};

class Dropout final : public Module {
 public:
  explicit Dropout(double p) : Module("dropout"), p_(p) { require_share("dropout", "p", p); }

 private:
  Tensor forward(const Tensor& x) override {
    // Before the test of the mode, so that the seeds of later layers do not depend on it.
    if (!key_.defined() || key_.context() != x.context()) start_sequence(x.context());
    if (!training() || p_ == 0) return x;
    Tensor output = ferrule::dropout(x, p_, key_);
    slice_write_in_place(key_, key_ + advance_);
    return output;
  }

  /// Contexts count seeds in the low word of the key's stream, which leaves the high one for steps.
  void start_sequence(const Context& context) {
    key_ = context.placeholder({4}, DType::i32, [context, seed = context.next_seed()] {
      return random_key(context, seed);
    });
    advance_ = context.placeholder({4}, DType::i32, [context] {
      return random_key(context, {.value = 0, .stream = uint64_t{1} << 32});
    });
  }

  double p_;
  // Not buffers, since PyTorch's checkpoints have none for dropout.
  Tensor key_;
  Tensor advance_;
};

}  // namespace

Layer layer_norm(const LayerNormOptions& options) { return make<LayerNorm>(options); }
Layer rms_norm(const RmsNormOptions& options) { return make<RmsNorm>(options); }
Layer batch_norm(const BatchNormOptions& options) { return make<BatchNorm>(options); }
Layer dropout(double p) { return make<Dropout>(p); }

Layer group_norm(int64_t groups, const GroupNormOptions& options) {
  return make<GroupNorm>("group_norm", groups, options);
}

Layer instance_norm(const InstanceNormOptions& options) {
  return make<GroupNorm>("instance_norm", std::nullopt,
                         GroupNormOptions{.eps = options.eps, .affine = options.affine});
}

}  // namespace ferrule::nn
