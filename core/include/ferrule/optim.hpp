#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ferrule/parameter.hpp"
#include "ferrule/tape.hpp"

#pragma GCC visibility push(default)
namespace ferrule::optim {

/// Updates f32 parameters in place. Its own state is made of placeholders, so it costs nothing for
/// a parameter that never gets a gradient.
class Optimizer {
 public:
  /// A copy would share the state, and step it twice.
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// Updates each parameter that has a gradient, outside its frozen block. It is an error if none
  /// has. Tapes do not record a step.
  void step(const Gradients& gradients);

  double learning_rate() const { return learning_rate_; }
  void set_learning_rate(double rate);

  /// Moments and step counts, as buffers to save and to load.
  const std::vector<NamedParameter>& state() const { return state_; }

 protected:
  Optimizer(const std::vector<Parameter>& parameters, double rate);
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  const std::vector<Parameter>& parameters() const { return parameters_; }
  /// Adds zeros named "INDEX.name" to the state, in the context of that parameter.
  Parameter add_state(size_t index, const std::string& name, const Shape& shape, DType dtype);
  /// Steps parameters()[index] in place, within `blocks` alone, which cover what is not frozen.
  virtual void update(size_t index, const Tensor& gradient, const std::vector<Block>& blocks) = 0;

 private:
  std::vector<Parameter> parameters_;
  std::vector<NamedParameter> state_;
  double learning_rate_ = 0;
};

struct SgdOptions {
  double learning_rate = 1e-2;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

class Sgd : public Optimizer {
 public:
  explicit Sgd(const std::vector<Parameter>& trained, const SgdOptions& options = {});

 private:
  void update(size_t index, const Tensor& gradient, const std::vector<Block>& blocks) override;

  SgdOptions options_;
  std::vector<Parameter> velocities_;
};

struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0;
};

class Adam : public Optimizer {
 public:
  explicit Adam(const std::vector<Parameter>& trained, const AdamOptions& options = {});

 private:
  friend class AdamW;
  Adam(const std::vector<Parameter>& trained, const AdamOptions& options, bool decoupled);

  struct Moments {
    Parameter first;
    Parameter second;
    Parameter steps;
  };
  void update(size_t index, const Tensor& gradient, const std::vector<Block>& blocks) override;

  AdamOptions options_;
  bool decoupled_;
  std::vector<Moments> moments_;
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

/// Adam whose weight decay shrinks the parameters directly, instead of entering the gradient.
class AdamW : public Adam {
 public:
  explicit AdamW(const std::vector<Parameter>& trained, const AdamWOptions& options = {});
};

/// The f32 weights [n, k] behind a `linear` with a weight of bits. Each may be a view.
struct BinaryWeights {
  Tensor latent;
  /// [2, n, k]: Adam's first and second moments, which start as zeros.
  Tensor moments;
  /// pack_bits(latent)
  Tensor signs;
  /// [n]: the sum of |latent| along each row.
  Tensor magnitudes;
};

/// Takes a step of Adam with the gradient dy^T * (x - x_offset), clamps the latent weights to
/// [-1, 1] and rewrites their signs and magnitudes, in one pass and without storing the gradient.
/// dy is [rows, n], x is [rows, k] of f32 or bits, and x_offset is [k]; all must be finite. `step`
/// is an i32 scalar that counts from 1. Tapes do not record this.
void binary_adam_step(const BinaryWeights& weights, const Tensor& dy, const Tensor& x,
                      const Tensor& x_offset, const Tensor& step, const AdamOptions& options = {});

// Clipping. It covers every entry, reads no value on the host, and is not recorded.

/// The Euclidean norm of all the gradients together, as an f32 scalar.
Tensor global_norm(const Gradients& gradients);
/// Scales all the gradients by one factor, so that their global norm is at most `max_norm`.
Gradients clip_by_norm(const Gradients& gradients, double max_norm);
/// Clamps each element to [-limit, limit].
Gradients clip_by_value(const Gradients& gradients, double limit);

/// The learning rate for a step, counted from 0: `adam.set_learning_rate(schedule(step))`.
using Schedule = std::function<double(int64_t step)>;

struct CosineOptions {
  /// The first steps rise evenly toward the peak.
  int64_t warmup_steps = 0;
  double final_rate = 0;
};
/// Falls from `peak_rate` along half a cosine, and stays at the final rate from step `steps` on.
Schedule cosine_schedule(double peak_rate, int64_t steps, const CosineOptions& options = {});
/// Multiplies the rate by `factor` after every `period` steps.
Schedule step_schedule(double first_rate, int64_t period, double factor = 0.1);

}  // namespace ferrule::optim
#pragma GCC visibility pop
