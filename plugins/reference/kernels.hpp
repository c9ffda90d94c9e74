#pragma once

#include <cstdint>

#include "ferrule/plugin.h"
#include "view.hpp"

namespace reference {

/// The tensors of one op call.
class Call {
 public:
  explicit Call(const FerruleCall& call) : call_(&call) {}

  bool has_input(uint32_t index) const { return index < call_->input_count; }
  View input(uint32_t index = 0) const { return View(call_->inputs[index]); }
  View output(uint32_t index = 0) const { return View(call_->outputs[index]); }

 private:
  const FerruleCall* call_;
};

/// One kernel per op, each defined in its family's file. A kernel rejects a bad value by throwing
/// std::invalid_argument. They are hidden so that a missing one fails at link time.
namespace kernels {
#define REFERENCE_DECLARE_KERNEL(name, NAME, Attrs) \
  [[gnu::visibility("hidden")]] void name(const Call& call, const Attrs& attrs);
FERRULE_OPS(REFERENCE_DECLARE_KERNEL)
#undef REFERENCE_DECLARE_KERNEL
}  // namespace kernels

}  // namespace reference
