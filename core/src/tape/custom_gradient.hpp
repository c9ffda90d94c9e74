#pragma once

#include "dispatch/thread_state.hpp"
#include "tape/lineage.hpp"

namespace ferrule::detail {

/// (inputs..., result) -> result. It joins a result to the inputs that its gradient goes to.
extern const OpDefinition custom_gradient_op;

/// Watches the forward function of a custom_gradient, on its thread, for what tapes cannot see.
class CustomForward {
 public:
  explicit CustomForward(std::span<const Tensor> inputs)
      : inputs_(inputs), outer_(std::exchange(thread_state.custom_forward, this)) {}
  ~CustomForward() { thread_state.custom_forward = outer_; }
  CustomForward(const CustomForward&) = delete;
  CustomForward& operator=(const CustomForward&) = delete;

  /// The function has used this tensor in an op, or has read its values.
  void note_use(const Tensor& tensor);
  void note_read(const Tensor& tensor);

  /// The sources that it reached past its listed inputs.
  const Handle<Lineage>& captured() const { return captured_; }
  bool reads_values() const { return reads_values_; }

 private:
  std::span<const Tensor> inputs_;
  CustomForward* outer_;
  int pause_depth_ = thread_state.pause_depth;
  Handle<Lineage> captured_;
  bool reads_values_ = false;
};

}  // namespace ferrule::detail
