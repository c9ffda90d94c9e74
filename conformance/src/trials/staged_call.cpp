#include "trials/staged_call.hpp"

#include <fmt/core.h>

#include "dispatch/dtype_versions.hpp"
#include "runner/operand.hpp"

namespace ferrule::conformance::runner {
namespace {

/// A backend that packs what lies between distant rows would ask for gigabytes.
constexpr uint64_t kMaxStagedWorkspace = uint64_t{1} << 28;

}  // namespace

bool may_be_asked(const Instance& instance, const Sample& sample, const FerruleCall& call) {
  const int minor = instance.backend().descriptor().abi_minor;
  return instance.backend().kernel(call.op) != nullptr &&
         detail::plugin_knows(sample.op->attributes, sample.attrs, minor) &&
         detail::plugin_knows_operands(call, minor);
}

StagedCall::StagedCall(const Context& reference, Trace& trace, const Instance& instance,
                       Sample sample)
    : reference_(reference),
      trace_(trace),
      instance_(instance),
      sample_(std::move(sample)),
      descriptors_(sample_, instance.memory_kind()),
      outputs_(outputs_of(sample_)),
      workspace_(instance, 0),
      accepted_(outputs_.size()) {
  trace_.enter_backend("while its operands were placed");
  const auto add = [&](OperandId id, FerruleTensor& view, Bytes initial) {
    Buffer buffer(instance, initial.size());
    view.buffer = buffer.get();
    operands_.push_back({id, {&view}, std::move(initial), std::move(buffer)});
  };
  for (size_t index = 0; index < sample_.inputs.size(); ++index) {
    const auto bytes = spanned_bytes_of(sample_.inputs[index]);
    add({Role::input, index}, descriptors_.inputs[index], {bytes.begin(), bytes.end()});
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputLayout& output = outputs_[index];
    FerruleTensor& view = descriptors_.outputs[index];
    if (output.input) {
      view.buffer = operands_[*output.input].buffer.get();
      operands_[*output.input].views.push_back(&view);
    } else {
      const detail::TensorState layout(reference, output.spec, output.strides, {}, 0);
      add({Role::output, index}, view, filled(detail::spanned_bytes(layout), std::byte{0xFF}));
    }
    operands_[output.input.value_or(operands_.size() - 1)].is_written = true;
  }
}

bool StagedCall::is_accepted() {
  FerruleCall& call = descriptors_.call;
  uint64_t bytes = 0;
  trace_.enter_backend("in the support query");
  if (!may_be_asked(instance_, sample_, call) || instance_.supports(call, bytes) != FERRULE_OK ||
      bytes > kMaxStagedWorkspace) {
    return false;
  }
  if (bytes > workspace_bytes_) {
    workspace_ = Buffer(instance_, bytes);
    workspace_bytes_ = bytes;
  }
  call.workspace = workspace_.get();
  call.workspace_bytes = bytes;
  return true;
}

void StagedCall::replace_values(const Sample& other) {
  sample_.inputs = other.inputs;
  for (size_t index = 0; index < other.inputs.size(); ++index) {
    const auto bytes = spanned_bytes_of(other.inputs[index]);
    operands_[index].initial.assign(bytes.begin(), bytes.end());
  }
  expected_.clear();
  accepted_.assign(outputs_.size(), {});
}

void StagedCall::upload() const {
  trace_.enter_backend("while its operands were placed");
  for (const Staged& operand : operands_) instance_.write(operand.buffer.get(), 0, operand.initial);
}

FerruleStatus StagedCall::try_launch() const {
  trace_.enter_backend("in the kernel");
  return instance_.launch(descriptors_.call);
}

void StagedCall::launch() const {
  const FerruleStatus status = try_launch();
  if (status == FERRULE_OK) return;
  const char* reason = descriptors_.reason.data();
  const std::string message = fmt::format("the kernel returned status {}{}{}", status,
                                          reason[0] != '\0' ? ": " : "", reason);
  if (status == FERRULE_OUT_OF_MEMORY) throw NoDeviceMemory(message);
  throw Error(message);
}

std::optional<std::string> StagedCall::run() {
  upload();
  launch();
  return mismatch();
}

std::vector<size_t> StagedCall::release_sources() {
  std::vector<size_t> sizes{std::exchange(workspace_bytes_, 0)};
  workspace_.release();
  for (Staged& operand : operands_) {
    if (operand.is_written) continue;
    sizes.push_back(operand.initial.size());
    operand.buffer.release();
  }
  return sizes;
}

std::optional<std::string> StagedCall::mismatch() {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const OutputLayout& output = outputs_[index];
    const Staged& operand = operands_[output.input.value_or(operands_.size() - 1)];
    Bytes bytes(operand.initial.size());
    trace_.enter_backend("while its operands were read back");
    instance_.read(operand.buffer.get(), 0, bytes);
    if (auto difference = mismatch(index, bytes)) return difference;
  }
  return std::nullopt;
}

std::optional<std::string> StagedCall::mismatch(size_t index, std::span<const std::byte> bytes) {
  if (same_bytes(bytes, accepted_[index])) return std::nullopt;
  if (expected_.empty()) expected_ = expect(reference_, sample_, instance_.precision());
  const OutputLayout& output = outputs_[index];
  const Tensor flat = detail::from_bytes(reference_, {{std::ssize(bytes)}, DType::u8}, bytes);
  const Tensor got = detail::Access::make_tensor(reference_, output.spec, output.strides,
                                                 detail::state_of(flat).storage, 0);
  if (const auto difference = first_mismatch(got, expected_.at(index))) {
    return fmt::format("output {}, {}", index, *difference);
  }
  accepted_[index].assign(bytes.begin(), bytes.end());
  return std::nullopt;
}

}  // namespace ferrule::conformance::runner
