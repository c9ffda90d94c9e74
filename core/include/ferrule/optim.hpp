#pragma once

#include <vector>

#include "ferrule/parameter.hpp"
#include "ferrule/tape.hpp"

namespace ferrule::optim {

/// Updates f32 parameters in place. Its own state is made of placeholders, so it costs nothing for
/// a parameter that never gets a gradient.
class Optimizer {
 public:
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

  const std::vector<Parameter>& parameters() const { return parameters_; }
  /// Adds zeros named "INDEX.name" to the state, in the context of that parameter.
  Parameter add_state(size_t index, const std::string& name, const Shape& shape, DType dtype);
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
  double epsilon = 1e-8;
  double weight_decay = 0;
};

class Adam : public Optimizer {
 public:
  explicit Adam(const std::vector<Parameter>& trained, const AdamOptions& options = {});

 protected:
  Adam(const std::vector<Parameter>& trained, const AdamOptions& options, bool decoupled);

 private:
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

}  // namespace ferrule::optim
