#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "ferrule/plugin.h"

// Calls into a plugin through the C ABI alone, with no core in between.
namespace raw {

/// The descriptor of the built plugin libferrule_NAME.so.
const FerrulePlugin& load(const std::string& name);

/// A contiguous view of host memory.
FerruleTensor tensor(void* data, int32_t dtype, const std::vector<int64_t>& shape);

/// A rank-1 view of `elements`.
template <typename Element>
FerruleTensor tensor(std::vector<Element>& elements, int32_t dtype) {
  return tensor(elements.data(), dtype, {static_cast<int64_t>(elements.size())});
}

struct Outcome {
  FerruleStatus status;
  std::string message;
};

using AttrsBuffer = std::array<std::byte, FERRULE_ATTRS_CAPACITY>;

/// Pads an attribute struct with zeros, as the host does.
template <typename Attrs>
AttrsBuffer attributes(Attrs attrs) {
  attrs.struct_size = sizeof attrs;
  AttrsBuffer buffer{};
  std::memcpy(buffer.data(), &attrs, sizeof attrs);
  return buffer;
}

/// Asks `supports`, and runs the op if the answer is yes. For plugins without a context.
Outcome run(const FerrulePlugin& plugin, uint32_t op, const std::vector<FerruleTensor>& inputs,
            const std::vector<FerruleTensor>& outputs,
            const AttrsBuffer& attrs = attributes(FerruleNoAttrs{}));

}  // namespace raw
