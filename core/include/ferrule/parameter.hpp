#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ferrule/tensor.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

/// The elements from `start` up to `stop`, with one entry of each for every dimension.
struct Block {
  Dims start;
  Dims stop;
};

/// A stable handle to a network's tensor. Copies are the same parameter, so optimizers, tapes and
/// tied layers all see what is assigned later. It can be passed wherever a Tensor can.
class Parameter {
 public:
  /// An undefined parameter, such as an absent bias.
  Parameter();
  /// Takes the tensor's values as assign() does, and requires a gradient if it is a float.
  explicit Parameter(const Tensor& initial);
  /// State that is saved and loaded with a network but never trained, such as a running mean.
  static Parameter buffer(const Tensor& initial);

  bool defined() const { return value().defined(); }
  bool is_buffer() const;
  const Tensor& value() const;
  operator const Tensor&() const { return value(); }

  /// Takes the values of a tensor of the same shape, and drops the old ones unread. The dtype may
  /// differ, as for quantized weights. The two share their bytes until either is written, but
  /// memory that was borrowed or exported is copied at once. Layer::tie is how to share for good.
  void assign(const Tensor& replacement) const;

  void freeze() const;
  /// Optimizers leave this block, and their state for it, alone. It replaces an earlier block.
  void freeze(const Block& block) const;
  void unfreeze() const;
  /// Disjoint blocks that cover all that is not frozen.
  std::vector<Block> trainable_blocks() const;

  friend bool operator==(const Parameter& a, const Parameter& b) { return a.state_ == b.state_; }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct NamedParameter {
  std::string name;
  Parameter parameter;
};

}  // namespace ferrule
#pragma GCC visibility pop
