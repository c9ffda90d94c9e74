#include "runtime/stream.hpp"

#include <utility>

namespace vulkan {
namespace {

constexpr uint64_t kParameterSliceBytes = 1 << 20;
constexpr int64_t kMaxGroups = 65535;  // the least that a device may allow in one dispatch

/// After a wait, the first batch is short, so that the device starts while the host records more.
/// Each next one is four times as long: a token of 2,700 dispatches takes three.
constexpr uint64_t kFirstBatchDispatches = 128;
constexpr uint64_t kMaxBatchDispatches = 2048;

/// A driver resets a device that spends too long on one submission: half a second on a Raspberry
/// Pi, and two or more on a desktop. The slowest GPU of each kind should do this in a part of that.
double work_per_batch(const Adapter& adapter) {
  constexpr uint32_t kBroadcom = 0x14e4;
  if (adapter.properties.vendorID == kBroadcom) return 0x1p27;
  return adapter.describe().kind == FERRULE_DEVICE_DISCRETE ? 0x1p35 : 0x1p32;
}

}  // namespace

Stream::Stream(const Options& options, Log log)
    : device(options, log),
      queue(device),
      heap(device, queue, options.memory),
      transfers(device, queue),
      timestamps(device, queue),
      parameters_(device, queue, Use::parameters, kParameterSliceBytes, kMaxParameterBytes),
      faults_(device),
      bindings_(device, parameters_.block(), faults_.block()),
      pipelines_(device, options.cache),
      witness_(device, pipelines_),
      work_per_batch_(work_per_batch(device.adapter)),
      dispatches_per_batch_(kFirstBatchDispatches) {}

// Nothing can read the results of a batch that is still open, so it is dropped.
Stream::~Stream() { device.vk.DeviceWaitIdle(device.handle); }

Address Stream::table(std::span<const std::byte> bytes) {
  const auto [entry, is_new] =
      tables_.try_emplace(bytes.data(), device, Use::parameters, bytes.size());
  if (is_new) entry->second.write(0, bytes);
  return entry->second.address();
}

void Stream::make_room_for(double work) {
  if (load_.serial == queue.serial() &&
      (load_.dispatches >= dispatches_per_batch_ || load_.work + work > work_per_batch_)) {
    queue.submit();
    dispatches_per_batch_ = std::min(4 * dispatches_per_batch_, kMaxBatchDispatches);
  }
  if (load_.serial != queue.serial()) load_ = {.serial = queue.serial()};
  ++load_.dispatches;
  load_.work += work;
}

void Stream::dispatch(uint32_t op, const Shader& shader, const Launch& launch,
                      std::span<const std::byte> parameters) {
  const Functions& vk = device.vk;
  const uint64_t alignment = device.adapter.properties.limits.minStorageBufferOffsetAlignment;
  const double work_per_group = std::max(
      launch.work / static_cast<double>(std::max<int64_t>(launch.groups, 1)), 4.0 * launch.threads);
  const auto piece_groups =
      static_cast<int64_t>(std::clamp<double>(work_per_batch_ / work_per_group, 1, kMaxGroups));

  // Pieces write apart from each other, so they need no barriers between them.
  uint64_t declared_in = 0;
  for (int64_t first = 0; first < launch.groups; first += piece_groups) {
    const auto groups = static_cast<uint32_t>(std::min(piece_groups, launch.groups - first));
    VkPipeline pipeline = pipelines_.get(shader, launch, bindings_.layout);
    make_room_for(groups * work_per_group);
    const auto offset =
        static_cast<uint32_t>(parameters_.put(parameters, std::max<uint64_t>(alignment, 16)));
    if (std::exchange(declared_in, queue.serial()) != queue.serial()) {
      witness_.show(queue.commands_for(declared_), declared_);
    }
    VkCommandBuffer commands = queue.commands();
    const Piece piece{static_cast<uint32_t>(first), op};
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, bindings_.layout, 0, 1,
                             &bindings_.set, 1, &offset);
    vk.CmdPushConstants(commands, bindings_.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof piece,
                        &piece);
    vk.CmdDispatch(commands, groups, 1, 1);
  }
  for (const Access& access : declared_) {
    if (access.writes) transfers.note_write(access);
  }
  declared_.clear();
}

void Stream::release(Buffer* buffer) {
  transfers.forget(buffer);
  heap.release(buffer);
}

void Stream::synchronize() {
  transfers.prefetch();
  queue.finish();
  dispatches_per_batch_ = kFirstBatchDispatches;
  heap.trim();
  pipelines_.trim();
  faults_.report();
}

}  // namespace vulkan
