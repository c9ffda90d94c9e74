#pragma once

#include "tape/recording.hpp"

namespace ferrule::detail {

/// Gives backward the values that a Tape::Checkpoint did not keep.
class Recomputation {
 public:
  explicit Recomputation(const Recording& recording)
      : nodes_(recording.nodes()), values_(recording.values()) {}

  /// Before backward through a node of a checkpoint; positions only fall. On entering a checkpoint,
  /// it runs the ops whose results a gradient reads, and no others.
  void reach(size_t position);
  /// Of the latest node to be reached, or of an earlier one in its checkpoint.
  const Tensor& value(size_t index) const { return tensors_.at(index); }

 private:
  /// For each value that a gradient reads, the first node to do so, which backward visits last.
  std::unordered_map<size_t, size_t> first_readers(size_t begin, size_t end) const;
  void compute(size_t begin, size_t end);

  const std::vector<Node>& nodes_;
  const std::vector<Value>& values_;
  uint64_t checkpoint_ = 0;
  std::unordered_map<size_t, Tensor> tensors_;
  std::unordered_map<size_t, size_t> readers_;
};

}  // namespace ferrule::detail
