#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ferrule/tensor.hpp"

namespace ferrule {

namespace detail {
struct Lineage;
class Recording;
}  // namespace detail

#pragma GCC visibility push(default)

/// The gradient of each tensor that requires one and that the loss depends on. Asking for one that
/// the tape saw only a part of is an error.
class Gradients {
 public:
  struct Entry {
    Tensor source;
    Tensor gradient;
  };

  Gradients() = default;
  explicit Gradients(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// Undefined if there is none.
  Tensor find(const Tensor& source) const;
  /// An error if there is none.
  Tensor operator[](const Tensor& source) const;
  const std::vector<Entry>& entries() const;
  /// With `change` applied to each gradient.
  Gradients transformed(const std::function<Tensor(const Tensor&)>& change) const;

 private:
  friend class Tape;
  [[noreturn]] static void refuse_partial(const Tensor& source);

  std::vector<Entry> entries_;
  std::vector<Tensor> partial_;
  detail::Handle<detail::Lineage> unrecorded_;
};

/// Records every op that this thread runs, from construction until stop() or destruction. It keeps
/// the tensors that came from outside, and of the rest only those that backward needs.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  void stop();
  /// The recorded ops' names, in order.
  std::vector<std::string> ops() const;

  /// Runs backward from a loss with one element, or from any result with its upstream gradient.
  /// It is an error if that reaches nothing that requires a gradient, or if a tensor that backward
  /// needs has changed in place. Backward itself is not recorded.
  Gradients gradients(const Tensor& loss, const Tensor& upstream = {}) const;

  /// Stands `value` in for a recorded tensor of the same shape and dtype.
  struct Binding {
    Tensor recorded;
    Tensor value;
  };
  /// Runs the recorded ops again in any context, and returns the new values of `outputs`. Tensors
  /// from outside that are not bound, such as parameters, are used as they are now. Recorded
  /// in-place ops are repeated too. It is an error to replay ops that came after the program read a
  /// value which may now differ.
  std::vector<Tensor> replay(const Context& context, const std::vector<Binding>& inputs,
                             const std::vector<Tensor>& outputs) const;

  /// A name for a recorded tensor in a drawing.
  struct Label {
    Tensor tensor;
    std::string text;
  };
  /// The recording in Graphviz's DOT language. Each op is a box with its attributes and its result.
  /// Tensors from outside are ellipses, and those that get a gradient are filled.
  std::string to_graphviz(const std::vector<Label>& labels = {}) const;

  /// Hides the ops of its scope from all of this thread's tapes. Their results are constants.
  class Pause {
   public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
  };

  /// Trades time for memory: of the values that its scope computes from sources, this thread's
  /// tapes keep none, and backward computes those that it needs again, one scope at a time. It
  /// repeats ops and not C++, so random masks stay the same and no side effect happens twice.
  class Checkpoint {
   public:
    Checkpoint();
    ~Checkpoint();
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;

   private:
    uint64_t outer_;
  };

 private:
  detail::Handle<detail::Recording> recording_;
};

using ForwardFunction = std::function<Tensor(const std::vector<Tensor>& inputs)>;
/// Returns a gradient for each input, or an undefined tensor where there is none.
using BackwardFunction = std::function<std::vector<Tensor>(
    const Tensor& upstream, const std::vector<Tensor>& inputs, const Tensor& output)>;

/// Computes forward(inputs), with `backward` in place of that computation's own gradient. If
/// `forward` reads values, as with data(), a replay calls it again.
Tensor custom_gradient(const std::vector<Tensor>& inputs, const ForwardFunction& forward,
                       const BackwardFunction& backward);

#pragma GCC visibility pop
}  // namespace ferrule
