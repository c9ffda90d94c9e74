#include <string_view>

#include "runtime/context.hpp"

namespace vulkan {
namespace {

FerruleStatus allocate(FerruleContext* context, uint64_t bytes, void** buffer,
                       FerruleError* error) {
  return guarded(error, [&] { *buffer = context->stream.heap.allocate(bytes); });
}

void release(FerruleContext* context, void* buffer) {
  guarded(nullptr, [&] { context->stream.release(static_cast<Buffer*>(buffer)); });
}

FerruleStatus copy_in(FerruleContext* context, void* buffer, uint64_t offset, const void* source,
                      uint64_t bytes, FerruleError* error) {
  return guarded(error, [&] {
    context->stream.transfers.copy_in(*static_cast<Buffer*>(buffer), offset,
                                      {static_cast<const std::byte*>(source), bytes});
  });
}

FerruleStatus copy_out(FerruleContext* context, void* buffer, uint64_t offset, void* destination,
                       uint64_t bytes, FerruleError* error) {
  return guarded(error, [&] {
    context->stream.transfers.copy_out(*static_cast<Buffer*>(buffer), offset,
                                       {static_cast<std::byte*>(destination), bytes});
  });
}

FerruleStatus synchronize(FerruleContext* context, FerruleError* error) {
  return guarded(error, [&] { context->stream.synchronize(); });
}

const FerruleDevice* describe(FerruleContext* context) {
  context->description = context->stream.heap.describe();
  return &context->description;
}

FerruleStatus prepare(FerruleContext* context, const void* source, uint64_t bytes, void** buffer,
                      uint32_t* borrowed, FerruleError* error) {
  const FerruleStatus status = guarded(error, [&] {
    *buffer = context->stream.heap.import({static_cast<const std::byte*>(source), bytes});
  });
  if (status != FERRULE_OK) return status;
  if (*buffer == nullptr) return FERRULE_UNSUPPORTED;
  *borrowed = 1;
  return FERRULE_OK;
}

FerruleStatus mark(FerruleContext* context, FerruleError* error) {
  return guarded(error, [&] { context->stream.timestamps.mark(); });
}

FerruleStatus read_marks(FerruleContext* context, uint64_t* nanoseconds, uint32_t count,
                         FerruleError* error) {
  return guarded(error, [&] { context->stream.timestamps.read({nanoseconds, count}); });
}

constexpr FerruleMemoryExtension kMemory{
    sizeof kMemory, FERRULE_MEMORY_DEVICE, allocate, release, copy_in, copy_out, synchronize};
constexpr FerruleDeviceExtension kDevice{sizeof kDevice, describe};
constexpr FerruleConstantsExtension kConstants{sizeof kConstants, prepare};
constexpr FerruleTimestampsExtension kTimestamps{sizeof kTimestamps, Timestamps::kCapacity, mark,
                                                 read_marks};

}  // namespace

const void* find_extension(FerruleContext* context, const char* id) {
  const std::string_view name = id;
  const bool has_clock = context->stream.device.adapter.timestamp_bits != 0;
  if (name == FERRULE_MEMORY_EXTENSION) return &kMemory;
  if (name == FERRULE_DEVICE_EXTENSION) return &kDevice;
  if (name == FERRULE_CONSTANTS_EXTENSION) return &kConstants;
  if (name == FERRULE_TIMESTAMPS_EXTENSION && has_clock) return &kTimestamps;
  if (name == FERRULE_PRECISION_EXTENSION) return &context->precision;
  if (name == FERRULE_VARIANTS_EXTENSION) return &context->variants;
  return nullptr;
}

}  // namespace vulkan
