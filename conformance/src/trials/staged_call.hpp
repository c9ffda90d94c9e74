#pragma once

#include "expectation.hpp"
#include "runner/descriptors.hpp"
#include "runner/instance.hpp"
#include "runner/trace.hpp"

namespace ferrule::conformance::runner {

/// A sample with a buffer for each operand, to be launched any number of times. Nothing here waits
/// but mismatch().
class StagedCall {
 public:
  struct Staged {
    OperandId id;
    /// One, or two for an input that is also an output.
    std::vector<FerruleTensor*> views;
    /// What it holds before a call.
    Bytes initial;
    Buffer buffer;
    bool is_written = false;
  };

  StagedCall(const Context& reference, Trace& trace, const Instance& instance, Sample sample);

  const Sample& sample() const { return sample_; }
  Descriptors& descriptors() { return descriptors_; }
  /// The inputs in order, and then an output that is none of them.
  std::vector<Staged>& operands() { return operands_; }

  /// Asks about the views as they are now, and provides the workspace.
  bool is_accepted();
  /// Takes the values of a sample with the same layouts.
  void replace_values(const Sample& other);
  void upload() const;
  FerruleStatus try_launch() const;
  void launch() const;
  /// Uploads, launches and compares.
  std::optional<std::string> run();
  /// Frees the buffers that hold no result, and gives their sizes.
  std::vector<size_t> release_sources();
  std::optional<std::string> mismatch();
  /// Compares bytes that were read already.
  std::optional<std::string> mismatch(size_t index, std::span<const std::byte> bytes);

 private:
  const Context& reference_;
  Trace& trace_;
  const Instance& instance_;
  Sample sample_;
  Descriptors descriptors_;
  std::vector<OutputLayout> outputs_;
  std::vector<Staged> operands_;
  Buffer workspace_;
  uint64_t workspace_bytes_ = 0;
  std::vector<Expectation> expected_;
  /// For each output, the latest bytes that were right.
  std::vector<Bytes> accepted_;
};

/// Whether the backend has the op, and knows the call's attributes and dtypes.
bool may_be_asked(const Instance& instance, const Sample& sample, const FerruleCall& call);

}  // namespace ferrule::conformance::runner
