// Work on a device must take effect in the order of the calls, with no wait between them.
#include <fmt/core.h>

#include <deque>

#include "runner/operand.hpp"
#include "samples/bounds.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// The calls before the one that matters keep a real queue busy. They write the same results.
void launch_behind_a_backlog(StagedCall& call) {
  for (int turn = 0; turn < (call.sample().op->updates == 0 ? 6 : 1); ++turn) call.launch();
}

void upload_just_before(Lab& lab, StagedCall& call) {
  for (const StagedCall::Staged& operand : call.operands()) {
    const Bytes zeros(operand.initial.size());
    lab.instance.write(operand.buffer.get(), 0, zeros);
    lab.instance.wait();
  }
  call.upload();
  call.launch();
}

void change_descriptors(Lab& lab, StagedCall& call) {
  call.launch();
  Descriptors& descriptors = call.descriptors();
  for (StagedCall::Staged& operand : call.operands()) {
    for (FerruleTensor* view : operand.views) std::ranges::fill(view->shape, 0);
  }
  descriptors.attrs = {};
  lab.instance.wait();
}

void overwrite_inputs(Lab& lab, StagedCall& call) {
  launch_behind_a_backlog(call);
  std::deque<Bytes> zeros;
  for (const StagedCall::Staged& operand : call.operands()) {
    if (operand.is_written) continue;
    lab.instance.write(operand.buffer.get(), 0, zeros.emplace_back(operand.initial.size()));
  }
  lab.instance.wait();
}

/// A driver may send a few bytes, such as a token, by another way than its queue.
void overwrite_first_words(Lab& lab, StagedCall& call) {
  launch_behind_a_backlog(call);
  const Bytes word = filled(4, std::byte{0x7B});
  for (const StagedCall::Staged& operand : call.operands()) {
    if (operand.is_written || operand.initial.size() < word.size()) continue;
    lab.instance.write(operand.buffer.get(), 0, word);
  }
  lab.instance.wait();
}

void release_inputs(Lab& lab, StagedCall& call) {
  launch_behind_a_backlog(call);
  std::deque<Buffer> successors;
  std::deque<Bytes> zeros;
  for (const size_t size : call.release_sources()) {
    lab.instance.write(successors.emplace_back(lab.instance, size).get(), 0,
                       zeros.emplace_back(size));
  }
  lab.instance.wait();
}

/// Calls that write zeros over the call's inputs or over its results, with `fill` or else `copy`.
std::vector<std::unique_ptr<StagedCall>> erasers_of(Lab& lab, StagedCall& call, Role role) {
  std::vector<std::unique_ptr<StagedCall>> erasers;
  for (const StagedCall::Staged& operand : call.operands()) {
    if (operand.id.role != role || (role == Role::input && operand.is_written)) continue;
    const Tensor zeros = lab.reference.zeros({std::ssize(operand.initial) / 4});
    for (const uint32_t slot : {FERRULE_OP_FILL, FERRULE_OP_COPY}) {
      Sample sample{.op = &detail::slot_definition(slot), .result = detail::spec_of(zeros)};
      if (slot == FERRULE_OP_COPY) sample.inputs = {zeros};
      if (slot == FERRULE_OP_FILL) sample.attrs = FerruleValueAttrs{};
      auto eraser = std::make_unique<StagedCall>(lab.reference, lab.trace, lab.instance, sample);
      if (!eraser->is_accepted() || eraser->run()) continue;
      eraser->descriptors().outputs[0].buffer = operand.buffer.get();
      erasers.push_back(std::move(eraser));
      break;
    }
  }
  return erasers;
}

// The core's pool gives a buffer to its next kernel at once. Neither call then reads what the other
// writes, which is all that a careless tracker of dependencies looks for.

void write_after_read(Lab& lab, StagedCall& call) {
  const auto erasers = erasers_of(lab, call, Role::input);
  launch_behind_a_backlog(call);
  for (const auto& eraser : erasers) eraser->launch();
  lab.instance.wait();
}

void write_after_write(Lab& lab, StagedCall& call) {
  const auto erasers = erasers_of(lab, call, Role::output);
  for (const auto& eraser : erasers) launch_behind_a_backlog(*eraser);
  call.launch();
  lab.instance.wait();
}

/// The backend's `copy` brings each input and takes each result away.
void relay_through_kernels(Lab& lab, StagedCall& call) {
  struct Relay {
    std::unique_ptr<StagedCall> copy;
    const StagedCall::Staged* operand;
  };
  const auto relay_for = [&](const StagedCall::Staged& operand) {
    const Tensor words = detail::from_bytes(
        lab.reference, {{std::ssize(operand.initial) / 4}, DType::f32}, operand.initial);
    return std::make_unique<StagedCall>(lab.reference, lab.trace, lab.instance,
                                        Sample{.op = &detail::slot_definition(FERRULE_OP_COPY),
                                               .inputs = {words},
                                               .result = detail::spec_of(words)});
  };
  std::vector<Relay> relays;
  for (const StagedCall::Staged& operand : call.operands()) {
    if (operand.views[0]->dtype != FERRULE_F32) continue;
    Relay relay{relay_for(operand), &operand};
    if (!relay.copy->is_accepted() || relay.copy->run()) continue;
    const Bytes zeros(operand.initial.size());
    lab.instance.write(operand.buffer.get(), 0, zeros);
    lab.instance.wait();
    relays.push_back(std::move(relay));
  }
  const auto copy = [](const Relay& relay, void* from, void* to) {
    relay.copy->descriptors().inputs[0].buffer = from;
    relay.copy->descriptors().outputs[0].buffer = to;
    relay.copy->launch();
  };
  const auto spare = [](const Relay& relay) { return relay.copy->operands()[0].buffer.get(); };
  for (const Relay& relay : relays) copy(relay, spare(relay), relay.operand->buffer.get());
  call.launch();
  for (const Relay& relay : relays) copy(relay, relay.operand->buffer.get(), spare(relay));
  lab.instance.wait();
  for (const Relay& relay : relays) copy(relay, spare(relay), relay.operand->buffer.get());
  lab.instance.wait();
}

struct Hazard {
  void (*provoke)(Lab&, StagedCall&);
  const char* check;
  const char* circumstance;
};

constexpr std::array<Hazard, 8> kHazards{{
    {upload_just_before, "order", "the kernel comes straight after copy_in of its inputs"},
    {change_descriptors, "borrowed-call",
     "the call's descriptors and attributes change once the kernel has returned"},
    {overwrite_inputs, "order", "copy_in overwrites the inputs once the kernel has returned"},
    {overwrite_first_words, "order",
     "copy_in overwrites 4 bytes of each input once the kernel has returned"},
    {write_after_read, "order", "the next kernels overwrite its inputs"},
    {write_after_write, "order", "the kernels before it wrote to its output's buffer"},
    {relay_through_kernels, "order",
     "other kernels write its inputs and read its outputs with no wait between"},
    {release_inputs, "early-release",
     "the inputs and the workspace are released once the kernel has returned"},
}};

/// Calls on square matrices of whole numbers. Each is exact and loses nothing, so one that runs out
/// of turn spoils the end.
class Chain {
 public:
  explicit Chain(Lab& lab) : lab_(lab), generator_(lab.reference, DType::f32, "chain", lab.seed) {
    Values shift(kSide * kSide);
    for (int64_t row = 0; row < kSide; ++row) shift[row * kSide + (row + 1) % kSide] = 1;
    for (const uint32_t slot : {FERRULE_OP_NEG, FERRULE_OP_COPY}) add_step(slot, {});
    for (const uint32_t slot : {FERRULE_OP_ADD, FERRULE_OP_SUB}) add_step(slot, whole());
    for (const uint32_t slot : {FERRULE_OP_MATMUL, FERRULE_OP_LINEAR}) {
      add_step(slot, generator_.tensor({kSide, kSide}, shift));
    }
  }

  bool is_empty() const { return steps_.empty(); }

  std::optional<std::string> run(int length, bool waits) {
    std::deque<Buffer> buffers;
    std::vector<Tensor> values;
    for (int index = 0; index < kBuffers; ++index) {
      const auto bytes = spanned_bytes_of(values.emplace_back(whole()));
      lab_.instance.write(buffers.emplace_back(lab_.instance, bytes.size()).get(), 0, bytes);
    }
    lab_.instance.wait();
    // The reference comes afterwards, so that the calls come faster than a device finishes them.
    std::vector<StagedCall*> taken(length);
    for (int turn = 0; turn < length; ++turn) {
      StagedCall& step = *(taken[turn] = steps_[generator_.below(std::ssize(steps_))].get());
      step.descriptors().inputs[0].buffer = buffers[turn % kBuffers].get();
      step.descriptors().outputs[0].buffer = buffers[(turn + 1) % kBuffers].get();
      step.launch();
      if (waits) lab_.instance.wait();
    }
    lab_.kernel_calls += length;
    std::vector<std::vector<float>> got(kBuffers, std::vector<float>(kSide * kSide));
    for (int index = 0; index < kBuffers; ++index) {
      lab_.instance.read(buffers[index].get(), 0, std::as_writable_bytes(std::span(got[index])));
    }
    lab_.trace.leave_backend();
    for (int turn = 0; turn < length; ++turn) {
      Sample sample = taken[turn]->sample();
      sample.inputs[0] = values[turn % kBuffers];
      values[(turn + 1) % kBuffers] = evaluate(lab_.reference, sample)[0];
    }
    for (int index = 0; index < kBuffers; ++index) {
      const Expectation want{values[index], Values(kSide * kSide)};
      auto difference = first_mismatch(lab_.reference.from_data({kSide, kSide}, got[index]), want);
      if (difference) return difference;
    }
    return std::nullopt;
  }

  std::string describe_steps() const {
    std::string text;
    for (const auto& step : steps_) text += fmt::format("{} ", step->sample().op->name);
    return fmt::format("{}on contiguous f32[{}, {}]", text, kSide, kSide);
  }

 private:
  static constexpr int64_t kSide = 16;
  static constexpr int kBuffers = 3;

  Tensor whole() {
    return generator_.tensor({kSide, kSide}, generator_.whole(kSide * kSide, {-9, 9}));
  }

  void add_step(uint32_t slot, const Tensor& second) {
    Sample sample{.op = &detail::slot_definition(slot),
                  .inputs = {whole()},
                  .result = {{kSide, kSide}, DType::f32}};
    if (second.defined()) sample.inputs.push_back(second);
    auto step = std::make_unique<StagedCall>(lab_.reference, lab_.trace, lab_.instance, sample);
    if (!step->is_accepted()) return;
    step->upload();
    steps_.push_back(std::move(step));
  }

  Lab& lab_;
  Generator generator_;
  std::vector<std::unique_ptr<StagedCall>> steps_;
};

}  // namespace

Verdict try_queued_call(Lab& lab, const Case& base) {
  const Sample sample = base.make(lab.reference, lab.seed);
  for (const Hazard& hazard : kHazards) {
    StagedCall call = lab.stage(sample);
    if (!call.is_accepted()) return declined("the support query declined it");
    if (&hazard == kHazards.data()) {
      call.upload();
      lab.instance.wait();
      call.launch();
      if (const auto difference = call.mismatch()) return failure("values", *difference);
    }
    call.upload();
    lab.instance.wait();
    std::optional<std::string> difference;
    try {
      hazard.provoke(lab, call);
      difference = call.mismatch();
    } catch (const Error& error) {
      difference = error.what();
    }
    if (!difference) continue;
    return failure(hazard.check, fmt::format("right with waits around it, but not if {}: {}",
                                             hazard.circumstance, *difference));
  }
  return {};
}

Verdict try_queued_refusal(Lab& lab, const Case& bad, const Case& good) {
  StagedCall refused = lab.stage(bad.make(lab.reference, lab.seed));
  StagedCall valid = lab.stage(good.make(lab.reference, lab.seed));
  if (!refused.is_accepted() || !valid.is_accepted()) {
    return declined("the support query declined it");
  }
  refused.upload();
  valid.upload();
  if (!lab.second) lab.second = lab.create();
  FerruleError* error = &refused.descriptors().error;
  const std::array statuses{refused.try_launch(), valid.try_launch(),
                            lab.second->synchronize(error), lab.instance.synchronize(error)};
  if (statuses[2] != FERRULE_OK) {
    return failure("contexts", "the synchronize of another context reported its refusal");
  }
  if (std::ranges::count(statuses, FERRULE_INVALID_ARGUMENT) != 0) return {};
  return failure("refusal",
                 "its FERRULE_INVALID_ARGUMENT is lost if a valid call follows it "
                 "before synchronize");
}

Verdict try_chain_of_calls(Lab& lab, int length) {
  Chain chain(lab);
  if (chain.is_empty()) return declined("the backend has none of the chain's ops");
  const auto difference = chain.run(length, false);
  if (!difference) return {};
  const std::string what =
      fmt::format("a chain of {} dependent calls ({})", length, chain.describe_steps());
  if (chain.run(length, true)) return failure("values", what + " is wrong: " + *difference);
  return failure("order",
                 what + " is right with a wait after each, and wrong without: " + *difference);
}

}  // namespace ferrule::conformance::runner
