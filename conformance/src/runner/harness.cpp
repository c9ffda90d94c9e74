#include "runner/harness.hpp"

#include <fmt/core.h>

#include "dispatch/dtype_versions.hpp"
#include "runner/float_mode.hpp"

namespace ferrule::conformance::runner {
namespace {

// One reads as NaN or -1, and the other as a huge number, in every dtype.
constexpr std::byte kNanPoison{0xFF};
constexpr std::byte kHugePoison{0x7B};
constexpr uint64_t kMaxWorkspaceBytes = uint64_t{1} << 32;
constexpr int kConfirmations = 3;

constexpr std::byte other_poison(std::byte poison) {
  return poison == kNanPoison ? kHugePoison : kNanPoison;
}

bool same_results(const std::vector<Bytes>& a, const std::vector<Bytes>& b) {
  return std::ranges::equal(a, b, same_bytes);
}

}  // namespace

struct Harness::Frame : Descriptors {
  using Descriptors::Descriptors;

  /// The outputs come first.
  std::deque<Operand> operands;
  /// What each output held before the call.
  std::vector<Bytes> initial;
};

Harness::Harness(Bench& bench, const Sample& sample) : bench_(bench), sample_(sample) {
  for (const OutputLayout& layout : outputs_of(sample)) {
    const detail::TensorState view(bench.reference, layout.spec, layout.strides, {}, 0);
    Output& output = outputs_.emplace_back(Output{layout, detail::spanned_bytes(view)});
    if (layout.strides != detail::contiguous_strides(layout.spec)) {
      output.offsets = block_offsets(layout.spec, layout.strides);
    }
  }
}

Verdict Harness::check(const Instance& instance, std::span<const Placement> placements) {
  instance_ = &instance;
  // A variant may declare another precision.
  if (precision_ != instance.precision()) {
    precision_ = instance.precision();
    expected_.clear();
    accepted_.clear();
  }
  Verdict verdict = check_placements(placements);
  if (verdict.status != Status::passed || !sample_.in_place) return verdict;
  return check_later_aliases(placements.first(1));
}

// A sample overwrites its first input, but the ABI lets the output be any of them.
Verdict Harness::check_later_aliases(std::span<const Placement> placements) {
  Output& output = outputs_.front();
  for (size_t index = 1; index < sample_.inputs.size(); ++index) {
    const Tensor& input = sample_.inputs[index];
    if (detail::spec_of(input) != output.spec || input.strides() != output.strides) continue;
    output.input = index;
    Verdict verdict = check_placements(placements);
    output.input = 0;
    if (!verdict.failed()) continue;
    verdict.message += fmt::format(", when the output is input {}", index);
    return verdict;
  }
  return {};
}

Verdict Harness::check_placements(std::span<const Placement> placements) {
  Verdict verdict = check_support();
  if (verdict.status != Status::passed) return verdict;
  for (const Placement placement : placements) {
    const std::byte poison = placement == Placement::against_start ? kHugePoison : kNanPoison;
    const Pass pass{placement, poison, poison};
    Results results;
    verdict = execute(pass, results);
    if (verdict.failed()) return verdict;
    if (sample_.refused) continue;
    if (const auto difference = mismatch(results)) {
      verdict = diagnose(pass, results, *difference);
      if (placement == Placement::odd_offset) verdict.message += ", with operands at odd offsets";
      if (placement == Placement::against_start && instance_->is_host()) {
        verdict.message += ", with inputs that are flagged read-only";
      }
      return verdict;
    }
  }
  return {};
}

Harness::Answer Harness::ask(const Frame& frame) const {
  Answer answer;
  answer.status = instance_->supports(frame.call, answer.workspace_bytes);
  if (answer.status != FERRULE_OK) answer.workspace_bytes = 0;
  return answer;
}

Verdict Harness::check_support() {
  const detail::Backend& backend = instance_->backend();
  if (!detail::plugin_knows(sample_.op->attributes, sample_.attrs,
                            backend.descriptor().abi_minor)) {
    return declined("an attribute is newer than the backend");
  }
  Frame frame(sample_, instance_->memory_kind());
  if (!detail::plugin_knows_operands(frame.call, backend.descriptor().abi_minor)) {
    return declined("a dtype or an input is newer than the backend");
  }
  bench_.trace.forget_regions();
  bench_.trace.enter_backend("in the support query, whose buffers are null");
  answer_ = ask(frame);
  if (ask(frame) != answer_) {
    return failure("support", "the support query gave two answers for one call");
  }
  if (answer_.status == FERRULE_UNSUPPORTED) return declined("the support query declined it");
  if (answer_.status != FERRULE_OK) {
    return failure("support", fmt::format("the support query returned status {}, in place of "
                                          "FERRULE_OK or FERRULE_UNSUPPORTED",
                                          answer_.status));
  }
  if (answer_.workspace_bytes > kMaxWorkspaceBytes) {
    return failure("workspace", fmt::format("the support query asked for {} bytes of workspace",
                                            answer_.workspace_bytes));
  }
  return {};
}

void Harness::place_operands(Frame& frame, const Pass& pass) const {
  bench_.trace.forget_regions();
  const auto place = [&](const Operand::Contents& contents) -> const Operand& {
    Arena& arena = bench_.arenas.at(frame.operands.size());
    return frame.operands.emplace_back(contents, pass.placement, *instance_, arena, bench_.trace);
  };
  const auto contents_of_input = [&](OperandId id, size_t index) {
    const Tensor& input = sample_.inputs[index];
    return Operand::Contents{id, spanned_bytes_of(input),
                             static_cast<size_t>(block_bytes(input.dtype())),
                             detail::state_of(input).byte_offset};
  };

  std::vector<bool> is_output(frame.inputs.size());
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    const OperandId id{Role::output, index};
    if (output.input) {
      const Operand::Contents contents = contents_of_input(id, *output.input);
      frame.initial.emplace_back(contents.bytes.begin(), contents.bytes.end());
      place(contents).attach(frame.inputs[*output.input]);
      is_output[*output.input] = true;
    } else {
      frame.initial.push_back(filled(output.spanned_bytes, pass.output_poison));
      place({id, frame.initial.back(), static_cast<size_t>(block_bytes(output.spec.dtype))});
    }
    frame.operands.back().attach(frame.outputs[index]);
  }
  for (size_t index = 0; index < frame.inputs.size(); ++index) {
    if (is_output[index]) continue;
    place(contents_of_input({Role::input, index}, index)).attach(frame.inputs[index]);
    // Weights come this way. The next ones may well lie at the same address.
    if (instance_->is_host() && pass.placement == Placement::against_start) {
      frame.inputs[index].flags = FERRULE_TENSOR_READ_ONLY;
    }
  }
  // A kernel that asked for no workspace gets an empty one, so that any use of it is named.
  const Bytes workspace = filled(answer_.workspace_bytes, pass.workspace_poison);
  frame.call.workspace = place({{Role::workspace}, workspace}).buffer();
  frame.call.workspace_bytes = answer_.workspace_bytes;
}

Verdict Harness::call_kernel(Frame& frame) {
  const FloatMode mode;
  bench_.trace.enter_backend("in the kernel");
  ++bench_.kernel_calls;
  FerruleStatus status = instance_->launch(frame.call);
  const FerruleStatus queued = instance_->synchronize(&frame.error);
  if (status == FERRULE_OK) status = queued;
  if (Verdict verdict = mode.check("the kernel"); verdict.failed()) return verdict;

  if (status == (sample_.refused ? FERRULE_INVALID_ARGUMENT : FERRULE_OK)) return {};
  if (status == FERRULE_UNSUPPORTED) {
    return failure("support", "the support query accepted a call that the kernel then declined");
  }
  const std::string returned =
      fmt::format("the kernel returned status {}{}{}", status, frame.reason[0] != '\0' ? ": " : "",
                  frame.reason.data());
  return sample_.refused
             ? failure("refusal", "these values need FERRULE_INVALID_ARGUMENT, but " + returned)
             : failure("status", returned);
}

Verdict Harness::collect(const Frame& frame, Results& results) const {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    const std::span<const std::byte> written = frame.operands[index].bytes();
    if (output.offsets.empty()) {
      results.emplace_back(written.begin(), written.end());
      continue;
    }
    const size_t block = block_bytes(output.spec.dtype);
    Bytes allowed = frame.initial[index];
    std::byte* next = results.emplace_back(output.offsets.size() * block).data();
    for (const size_t offset : output.offsets) {
      std::memcpy(next, &written[offset], block);
      std::memcpy(&allowed[offset], next, block);
      next += block;
    }
    if (same_bytes(allowed, written)) continue;
    return stray_access({Role::output, index}, "wrote",
                        std::ranges::mismatch(allowed, written).in1 - allowed.begin(),
                        written.size());
  }
  return {};
}

Verdict Harness::execute(const Pass& pass, Results& results) {
  Frame frame(sample_, instance_->memory_kind());
  bench_.trace.enter_backend("while its operands were placed");
  place_operands(frame, pass);
  bench_.trace.enter_backend("in the support query");
  if (ask(frame) != answer_) {
    return failure("support", "the support query changed its answer once the call had buffers");
  }
  if (Verdict verdict = call_kernel(frame); verdict.failed()) return verdict;
  bench_.trace.enter_backend("while its operands were read back");
  for (Operand& operand : frame.operands) {
    if (Verdict verdict = operand.read_back(); verdict.failed()) return verdict;
  }
  return collect(frame, results);
}

std::optional<std::string> Harness::mismatch(const Results& results) {
  bench_.trace.leave_backend();
  if (same_results(results, accepted_)) return std::nullopt;
  if (expected_.empty()) expected_ = expect(bench_.reference, sample_, precision_);
  for (size_t index = 0; index < results.size(); ++index) {
    const Tensor got = detail::from_bytes(bench_.reference, outputs_[index].spec, results[index]);
    if (const auto difference = first_mismatch(got, expected_.at(index))) {
      return fmt::format("output {}, {}", index, *difference);
    }
  }
  accepted_ = results;
  return std::nullopt;
}

// Wrong values are repeated with one poison changed at a time, to find what they depend on.
Verdict Harness::diagnose(const Pass& pass, const Results& results, const std::string& difference) {
  const auto changes_results = [&](std::byte output_poison, std::byte workspace_poison) {
    Results again;
    return !execute({pass.placement, output_poison, workspace_poison}, again).failed() &&
           !same_results(again, results);
  };
  bool unsteady = changes_results(pass.output_poison, pass.workspace_poison);
  // A race changes results by chance, so they must follow a poison there and back several times.
  const auto depends_on = [&](std::byte output_poison, std::byte workspace_poison) {
    if (unsteady || !changes_results(output_poison, workspace_poison)) return false;
    for (int round = 0; round < kConfirmations && !unsteady; ++round) {
      unsteady = changes_results(pass.output_poison, pass.workspace_poison) ||
                 !changes_results(output_poison, workspace_poison);
    }
    return !unsteady;
  };
  // Zero is tried too, since arithmetic may turn both poisons into one value.
  for (const std::byte poison : {other_poison(pass.output_poison), std::byte{0}}) {
    if (depends_on(poison, pass.workspace_poison)) {
      return failure("unwritten-output",
                     difference + "; the result depends on what the output held before the call");
    }
    if (answer_.workspace_bytes != 0 && depends_on(pass.output_poison, poison)) {
      return failure(
          "workspace",
          difference + "; the result depends on what the workspace held before the call");
    }
  }
  if (unsteady)
    return failure("values", difference + "; the same call gives other values at times");
  return failure("values", difference);
}

}  // namespace ferrule::conformance::runner
