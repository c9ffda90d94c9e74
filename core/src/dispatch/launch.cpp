#include "dispatch/launch.hpp"

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "device/device_memory.hpp"
#include "device/housekeeping.hpp"
#include "dispatch/dtype_versions.hpp"
#include "dispatch/offer.hpp"
#include "dispatch/thread_state.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::detail {
namespace {

bool is_resident(const Link& link, const Launch& launch) {
  const auto reached = [&](const Tensor& tensor) {
    return !tensor.defined() || link.memory->reaches(storage_of(tensor).memory());
  };
  return std::ranges::all_of(launch.inputs, reached) &&
         std::ranges::all_of(launch.outputs, reached);
}

bool same_view(const Tensor& a, const Tensor& b) {
  const TensorState& first = state_of(a);
  const TensorState& second = state_of(b);
  return first.storage == second.storage && first.byte_offset == second.byte_offset &&
         first.spec == second.spec && first.strides == second.strides;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const TensorState& first = state_of(a);
  const TensorState& second = state_of(b);
  size_t first_start = first.byte_offset;
  size_t second_start = second.byte_offset;
  if (first.storage != second.storage) {
    // Separate storages can still borrow the same host memory.
    if (!first.storage->memory().is_host() || !second.storage->memory().is_host()) return false;
    first_start += reinterpret_cast<uintptr_t>(first.storage->buffer());
    second_start += reinterpret_cast<uintptr_t>(second.storage->buffer());
  }
  return first_start < second_start + spanned_bytes(second) &&
         second_start < first_start + spanned_bytes(first);
}

/// Copies a backend's operands into the form that it accepts, and its results back.
class Stager {
 public:
  Stager(Link& link, const Launch& launch, Staging staging, bool is_fallback)
      : link_(link), launch_(launch), staging_(staging), is_fallback_(is_fallback) {}

  bool run() const {
    std::vector<Tensor> inputs;
    inputs.reserve(launch_.inputs.size());
    for (const Tensor& input : launch_.inputs) inputs.push_back(stage(expanded(input)));
    std::vector<Tensor> outputs;
    outputs.reserve(launch_.outputs.size());
    for (const Tensor& output : launch_.outputs) outputs.push_back(stage_output(output, inputs));

    const TensorSpec result{launch_.result.shape, staged_dtype(launch_.result.dtype, staging_)};
    if (!call_kernel(link_, {launch_.context, launch_.op, launch_.attrs, inputs, outputs, result},
                     is_fallback_)) {
      return false;
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      Tensor& wanted = launch_.outputs[index];
      const Tensor made =
          converted(outputs[index], wanted.defined() ? wanted.dtype() : launch_.result.dtype);
      if (!wanted.defined()) {
        wanted = made;
      } else if (!same_tensor(wanted, made)) {
        const TransferCharge charge(account_for(wanted), link_.backend->host().mutex());
        copy_elements(wanted, made);
      }
    }
    return true;
  }

 private:
  Tensor expanded(const Tensor& input) const {
    const Shape& shape = launch_.result.shape;
    if (!launch_.op.elementwise || staging_ == Staging::same_layout || input.shape() == shape) {
      return input;
    }
    return strided_view(input, shape, broadcast_strides(state_of(input), shape));
  }

  /// A fallback pays for its own transfers, and for the one that takes its result back.
  Traffic* account_for(const Tensor& operand) const {
    const int op = is_fallback_ ? launch_.op.slot : storage_of(operand).fallback_op();
    return op < 0 ? nullptr : &Access::state(launch_.context).fallback_transfers(op);
  }

  /// Moves an operand into the backend's memory, unless to pack it first is the cheaper way.
  Tensor moved(const Tensor& tensor) const {
    if (link_.memory->reaches(storage_of(tensor).memory())) return tensor;
    const bool packs = staging_ != Staging::same_layout && !tensor.is_contiguous();
    const bool repeats = packs && overlaps_itself(state_of(tensor));
    if (link_.memory->is_device()) {
      if (repeats && link_.backend->kernel(FERRULE_OP_COPY) == nullptr) return tensor;
      if (storage_of(tensor).region() != nullptr && tensor.element_count() != 0) {
        return as_device(*link_.memory).uploaded(tensor, link_.memory, packs && !repeats);
      }
      if (packs && !repeats) return tensor;
    }
    return copied_to(tensor, link_.memory);
  }

  Tensor stage(Tensor tensor) const {
    const TransferCharge charge(account_for(tensor), link_.backend->host().mutex());
    tensor = moved(tensor);
    if (staging_ != Staging::same_layout && !tensor.is_contiguous()) {
      Tensor packed =
          uninitialized(launch_.context, spec_of(tensor), storage_of(tensor).shared_memory());
      copy_elements(packed, tensor);
      tensor = std::move(packed);
    }
    tensor = converted(resident_in(tensor, link_.memory), staged_dtype(tensor.dtype(), staging_));
    return resident_in(tensor, link_.memory);
  }

  Tensor stage_output(const Tensor& output, const std::vector<Tensor>& staged_inputs) const {
    if (!output.defined()) return output;
    for (size_t index = 0; index < staged_inputs.size(); ++index) {
      if (same_view(output, launch_.inputs[index])) return staged_inputs[index];
    }
    if (link_.memory->reaches(storage_of(output).memory())) return stage(output);
    // The kernel writes all of it, so its old values need not cross.
    return uninitialized(launch_.context, {output.shape(), staged_dtype(output.dtype(), staging_)},
                         link_.memory);
  }

  Tensor converted(const Tensor& tensor, DType dtype) const {
    if (tensor.dtype() == dtype) return tensor;
    Tensor output;
    const TensorSpec result{tensor.shape(), dtype};
    const Launch cast{launch_.context, cast_op,      no_attributes(),
                      {&tensor, 1},    {&output, 1}, result};
    if (!(is_resident(link_, cast) && call_kernel(link_, cast, is_fallback_)) &&
        !try_launch(cast)) {
      refuse_launch(cast);
    }
    return output;
  }

  // Staging never moves to another backend, so a plugin with one op works alone and in strict mode.
  void copy_elements(Tensor destination, const Tensor& source) const {
    const Launch copy{launch_.context, copy_op,           no_attributes(),
                      {&source, 1},    {&destination, 1}, spec_of(source)};
    if (link_.backend->kernel(FERRULE_OP_COPY) == nullptr || !is_resident(link_, copy) ||
        !call_kernel(link_, copy, is_fallback_)) {
      copy_between(destination, source);
    }
  }

  Link& link_;
  const Launch& launch_;
  Staging staging_;
  bool is_fallback_;
};

bool can_widen(const Link& link, const Launch& launch) {
  const auto is_narrow = [](DType dtype) { return is_float(dtype) && dtype != DType::f32; };
  return launch.op.slot != FERRULE_OP_CAST && link.backend->kernel(FERRULE_OP_CAST) != nullptr &&
         (is_narrow(launch.result.dtype) ||
          std::ranges::any_of(launch.inputs, is_narrow, &Tensor::dtype));
}

bool try_staged(Link& link, const Launch& launch, Staging staging, bool is_fallback) {
  return would_accept(link, launch, staging) && Stager(link, launch, staging, is_fallback).run();
}

bool try_backend(Link& link, const Launch& launch, bool is_fallback) {
  if (link.backend->kernel(launch.op.slot) == nullptr) return false;
  if (is_resident(link, launch) ? call_kernel(link, launch, is_fallback)
                                : try_staged(link, launch, Staging::same_layout, is_fallback)) {
    return true;
  }
  if (launch.op.slot == FERRULE_OP_COPY) return false;  // staging would be the copy itself
  return try_staged(link, launch, Staging::contiguous, is_fallback) ||
         (can_widen(link, launch) && try_staged(link, launch, Staging::widened, is_fallback));
}

const Backend* first_to_accept(const Launch& launch) {
  const std::vector<Link*>& links = Access::state(launch.context).candidates(launch.op.slot);
  const bool allocates = !launch.outputs[0].defined();
  for (Link* link : links) {
    const bool is_fallback = link != links.front();
    if (!try_backend(*link, launch, is_fallback)) continue;
    if (is_fallback && allocates) storage_of(launch.outputs[0]).set_fallback_op(launch.op.slot);
    return link->backend.get();
  }
  return nullptr;
}

bool try_chain(const Launch& launch) {
  const Backend* backend = nullptr;
  if (LaunchObserver* observer = Access::state(launch.context).observer()) {
    observer->observe(launch, [&] { return backend = first_to_accept(launch); });
  } else {
    backend = first_to_accept(launch);
  }
  if (backend != nullptr) return true;
  if (launch.op.slot != FERRULE_OP_COPY) return false;
  // A copy is no arithmetic, so the host can do it.
  Tensor& output = launch.outputs[0];
  if (!output.defined()) output = uninitialized(launch.context, launch.result);
  copy_between(output, launch.inputs[0]);
  return true;
}

/// Kernels may assume that an output is either the very same view as an input, or apart from it.
bool try_in_place(const Launch& launch) {
  if (launch.op.updates != 0) move_updated_to_device(launch);
  for (const Tensor& output : launch.outputs) begin_write(launch.op.name, output);
  std::array<Tensor, kMaxInputs> inputs;
  for (size_t index = 0; index < launch.inputs.size(); ++index) {
    const Tensor& input = launch.inputs[index];
    const bool is_updated = ((launch.op.updates >> index) & 1) != 0;
    const bool clashes = !is_updated && std::ranges::any_of(launch.outputs, [&](const Tensor& out) {
      return may_overlap(input, out) && !(launch.op.elementwise && same_view(input, out));
    });
    inputs[index] = input;
    if (!clashes) continue;
    inputs[index] = uninitialized(launch.context, spec_of(input));
    copy_into(inputs[index], input);
  }
  return try_chain({launch.context, launch.op, launch.attrs,
                    std::span(inputs.data(), launch.inputs.size()), launch.outputs, launch.result});
}

std::string reason_to_pass(const Backend& backend, const Launch& launch) {
  if (backend.kernel(launch.op.slot) == nullptr) return "lacks this op";
  const FerrulePlugin& plugin = backend.descriptor();
  std::vector<DType> dtypes{launch.result.dtype};
  for (const Tensor& input : launch.inputs) dtypes.push_back(input.dtype());
  for (const DType dtype : dtypes) {
    if (since_minor(static_cast<int32_t>(dtype)) > plugin.abi_minor) {
      return fmt::format("was built on ABI {}.{}, which lacks {}", plugin.abi_major,
                         plugin.abi_minor, dtype);
    }
  }
  return "declines this call";
}

}  // namespace

bool accepts(Link& link, const Launch& launch) {
  if (link.backend->kernel(launch.op.slot) == nullptr) return false;
  if (would_accept(link, launch, Staging::same_layout)) return true;
  return launch.op.slot != FERRULE_OP_COPY &&
         (would_accept(link, launch, Staging::contiguous) ||
          (can_widen(link, launch) && would_accept(link, launch, Staging::widened)));
}

bool try_launch(const Launch& launch) {
  if (launch.outputs[0].defined()) return try_in_place(launch);
  if (thread_state.interruptible != nullptr) Interruptible::poll();
  return try_chain(launch);
}

void refuse_launch(const Launch& launch) {
  const ContextState& context = Access::state(launch.context);
  std::vector<std::string> reasons;
  for (const Link* link : context.candidates(launch.op.slot)) {
    reasons.push_back(fmt::format("backend {} {}", in_quotes(link->backend->name()),
                                  reason_to_pass(*link->backend, launch)));
  }
  throw UnsupportedError(fmt::format(
      "{}({}) -> {}{}: {}{}", launch.op.name, join(launch.inputs), launch.result.dtype,
      launch.result.shape, join(reasons),
      context.is_strict() ? ", and strict mode allows no fallback"
                          : "; add a backend that has it to the chain, such as \"reference\""));
}

void begin_write(std::string_view action, const Tensor& tensor) {
  if (overlaps_itself(state_of(tensor))) {
    refuse("{}: {} cannot be written in place, since its elements share memory; copy it first",
           action, tensor);
  }
  Storage& storage = storage_of(tensor);
  if (storage.memory().is_device()) unshare_on_device(tensor);
  storage.begin_write();
}

void copy_into(const Tensor& destination, const Tensor& source) {
  Tensor output = destination;
  try_launch({destination.context(),
              copy_op,
              no_attributes(),
              {&source, 1},
              {&output, 1},
              spec_of(destination)});
}

}  // namespace ferrule::detail
