#include "raw_plugin.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace raw {
namespace {

FerruleKernel slot(const FerruleTensorOps& ops, uint32_t op) {
#define RAW_SLOT(name, NAME, Attrs) ops.name,
  const std::array<FerruleKernel, FERRULE_OP_COUNT> slots = {FERRULE_OPS(RAW_SLOT)};
#undef RAW_SLOT
  if (slots.at(op) == nullptr) throw std::runtime_error("slot " + std::to_string(op) + " is null");
  return slots.at(op);
}

}  // namespace

const FerrulePlugin& load(const std::string& name) {
  const std::string path = PLUGIN_DIR "/libferrule_" + name + ".so";
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, FERRULE_PLUGIN_ENTRY_NAME) : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());
  return *reinterpret_cast<decltype(&ferrule_plugin_entry)>(entry)(FERRULE_ABI_MAJOR,
                                                                   FERRULE_ABI_MINOR);
}

FerruleTensor tensor(void* data, int32_t dtype, const std::vector<int64_t>& shape) {
  FerruleTensor result = {
      .buffer = data, .rank = static_cast<int32_t>(shape.size()), .dtype = dtype};
  int64_t stride = 1;
  for (int32_t dim = result.rank - 1; dim >= 0; --dim) {
    result.shape[dim] = shape[dim];
    result.strides[dim] = stride;
    stride *= shape[dim];
  }
  return result;
}

Outcome run(const FerrulePlugin& plugin, uint32_t op, const std::vector<FerruleTensor>& inputs,
            const std::vector<FerruleTensor>& outputs, const AttrsBuffer& attrs) {
  alignas(std::max_align_t) const AttrsBuffer aligned_attrs = attrs;
  std::array<char, 256> message{};
  FerruleError error = {.text = message.data(), .capacity = message.size()};
  const FerruleCall call = {.struct_size = sizeof(FerruleCall),
                            .op = op,
                            .input_count = static_cast<uint32_t>(inputs.size()),
                            .output_count = static_cast<uint32_t>(outputs.size()),
                            .inputs = inputs.data(),
                            .outputs = outputs.data(),
                            .attrs = aligned_attrs.data(),
                            .error = &error};
  uint64_t workspace_bytes = 0;
  FerruleStatus status = plugin.supports(nullptr, &call, &workspace_bytes);
  if (status == FERRULE_OK) status = slot(*plugin.ops, op)(nullptr, &call);
  return {.status = status, .message = message.data()};
}

}  // namespace raw
