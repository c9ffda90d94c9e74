#include "runtime/faults.hpp"

#include <array>

namespace vulkan {
namespace {

enum class FaultKind : uint32_t { none, bad_index, division_by_zero, bad_step_count };

struct Fault {
  FaultKind kind;
  uint32_t op;
  int32_t value;
  uint32_t limit;
};

#define OP_NAME(name, NAME, Attrs) #name,
constexpr std::array kOpNames{FERRULE_OPS(OP_NAME)};
#undef OP_NAME

std::string reason_for(const Fault& fault) {
  const std::string value = std::to_string(fault.value);
  switch (fault.kind) {
    case FaultKind::bad_index:
      return "index " + value + " is out of range for a dimension of size " +
             std::to_string(fault.limit);
    case FaultKind::division_by_zero:
      return "integer division by zero";
    default:
      return "the step count is " + value + ", but steps count from 1";
  }
}

void clear_fault(const Block& block) { block.write(0, std::array<std::byte, sizeof(Fault)>{}); }

}  // namespace

Faults::Faults(const Device& device) : block_(device, Use::upload, sizeof(Fault)) {
  clear_fault(block_);
}

void Faults::report() const {
  Fault fault{};
  block_.read(0, std::as_writable_bytes(std::span(&fault, 1)));
  if (fault.kind == FaultKind::none) return;
  clear_fault(block_);
  throw Failure(FERRULE_INVALID_ARGUMENT, kOpNames.at(fault.op) + (": " + reason_for(fault)));
}

}  // namespace vulkan
