// From the ABI's slots to the kernels that have registered for them.
#include <algorithm>

#include "common/tensors.hpp"
#include "runtime/context.hpp"

namespace vulkan {
namespace {

/// Filled while the library loads.
std::vector<Kernel>& kernels_of(uint32_t op) {
  static std::array<std::vector<Kernel>, FERRULE_OP_COUNT> table;
  return table.at(op);
}

bool is_countable(const FerruleTensor& tensor) {
  if (tensor.dtype >= FERRULE_DTYPE_COUNT || tensor.layout != 0) return false;
  double blocks = 1;
  for (int dim = 0; dim < tensor.rank; ++dim) {
    if (tensor.shape[dim] > INT32_MAX) return false;
    blocks *= static_cast<double>(extent_in_blocks(tensor, dim));
  }
  return blocks < kMaxBlocks;
}

bool is_empty(const FerruleTensor& tensor) { return ferrule_element_count(&tensor) == 0; }

bool encode(Encoder& encoder) {
  if (!std::ranges::all_of(encoder.inputs(), is_countable) ||
      !std::ranges::all_of(encoder.outputs(), is_countable)) {
    return false;
  }
  // Even with nothing to write, an index may be out of range.
  const bool checks_indices =
      encoder.op() == FERRULE_OP_INDEX_SELECT || encoder.op() == FERRULE_OP_SCATTER_ADD;
  if (!checks_indices && std::ranges::all_of(encoder.outputs(), is_empty)) return true;
  return std::ranges::any_of(kernels_of(encoder.op()),
                             [&](Kernel kernel) { return kernel(encoder); });
}

FerruleStatus run(FerruleContext* context, const FerruleCall* call) {
  return guarded(call->error, [&] {
    Stream& stream = context->stream;
    stream.discard_declared();
    Encoder encoder(*call, stream.device.adapter.features, &stream);
    if (!encode(encoder)) throw Failure(FERRULE_FAILED, "this call was declined");
  });
}

}  // namespace

Slots::Slots(std::initializer_list<uint32_t> ops, Kernel kernel) {
  for (const uint32_t op : ops) kernels_of(op).push_back(kernel);
}

const FerruleTensorOps* slot_table() {
#define SLOT(name, NAME, Attrs) kernels_of(FERRULE_OP_##NAME).empty() ? nullptr : run,
  static const FerruleTensorOps kTable{sizeof(FerruleTensorOps), FERRULE_OPS(SLOT)};
#undef SLOT
  return &kTable;
}

FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                       uint64_t* workspace_bytes) {
  Encoder encoder(*call, context->stream.device.adapter.features, nullptr);
  bool accepted = false;
  guarded(nullptr, [&] { accepted = encode(encoder); });
  if (!accepted) return FERRULE_UNSUPPORTED;
  *workspace_bytes = encoder.workspace_bytes();
  return FERRULE_OK;
}

}  // namespace vulkan
