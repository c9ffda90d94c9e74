#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "cases/case_file.hpp"
#include "dispatch/context_state.hpp"
#include "dispatch/launch.hpp"
#include "ferrule/registry.hpp"
#include "ferrule/tape.hpp"
#include "observed_call.hpp"
#include "shell_word.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance {
namespace {

using detail::Launch;

/// The backend's name, or its library where the name means nothing without the caller's registry.
std::string command_argument(const detail::Backend& backend) {
  const std::filesystem::path library = backend.info().library;
  try {
    const BackendEntry entry = Registry::load().backend(backend.name());
    if (std::ranges::count(entry.candidates, library) != 0) return backend.name();
  } catch (const InputError&) {
    return library;
  }
  return library;
}

[[noreturn]] void blame_memory(const detail::Backend& backend, const std::string& fault,
                               const std::string& only) {
  throw Divergence(fmt::format(
      "verify: backend {} breaks the contract of its memory: {}\n  repeat it with: ferrule "
      "conformance {} --only {}",
      in_quotes(backend.name()), fault, shell_word(command_argument(backend)), shell_word(only)));
}

/// Checking a call takes a wait, which hides a queue that is out of order. It also reads the inputs
/// through the device's copies, and so takes whatever they give for the truth.
void check_memory_contract(const detail::Backend& backend) {
  const Context reference = open_reference();
  runner::Trace trace;
  runner::Instance instance(backend);
  runner::Lab lab{reference, trace, 0, instance};
  // Copies come first, since the other trials rely on them.
  std::vector<Case> cases;
  std::vector<Case> queued;
  for (Case& one : runner::cases_and_trials()) {
    const std::string& name = one.name;
    if (name.starts_with("memory/") && !name.ends_with("_gib") && !name.ends_with("repeated")) {
      cases.push_back(std::move(one));
    } else if (name.starts_with("queue/") ||
               (name.ends_with("_queued") && !name.ends_with("refused_queued") &&
                backend.kernel(one.slot) != nullptr)) {
      queued.push_back(std::move(one));
    }
  }
  cases.insert(cases.end(), queued.begin(), queued.end());
  for (const Case& one : cases) {
    Verdict verdict;
    try {
      verdict = one.trial(lab);
    } catch (const Error&) {
      continue;  // This and plain wrong values show at the program's own call, if it makes one.
    }
    if (!verdict.failed() || verdict.check == "values") continue;
    blame_memory(backend, fmt::format("{} [{}] {}", one.name, verdict.check, verdict.message),
                 one.name);
  }
}

class Verifier final : public detail::LaunchObserver {
 public:
  explicit Verifier(std::string failures) : failures_(std::move(failures)) {}

  void observe(const Launch& launch, const Attempt& attempt) override {
    const Tape::Pause pause;
    const Sample sample = sample_of(launch, reference_);
    const detail::Backend* backend = attempt();
    if (backend == nullptr) return;

    // Reading comes first, since a backend that queues its calls reports their refusals only then.
    const auto outputs = map_to_vector(launch.outputs, [&](auto& y) { return y.to(reference_); });

    const uint64_t call = ++calls_;
    std::vector<Expectation> expected;
    const auto diverge = [&](const Sample& saved, const std::string& difference) {
      const std::string file = save_case(
          failures_, fmt::format("verify/{}/call_{}", launch.op.name, call), saved, expected);
      throw Divergence(fmt::format(
          "verify: call {}, {} on backend {}, differs from the reference: {}\n  call: {}"
          "\n  repeat it with: ferrule conformance {} --cases {}",
          call, launch.op.name, in_quotes(backend->name()), difference, describe(saved),
          shell_word(command_argument(*backend)), shell_word(file)));
    };
    try {
      expected = expect(reference_, sample, backend->extensions().precision);
    } catch (const InputError& error) {
      Sample refused = sample;
      refused.refused = true;
      diverge(refused, fmt::format("it accepted what the reference refuses ({})", error.what()));
    }
    for (size_t index = 0; index < expected.size(); ++index) {
      if (const auto difference = first_mismatch(outputs[index], expected[index])) {
        check_transfers(launch, sample, *backend);
        diverge(sample, *difference);
      }
    }
  }

 private:
  /// A fallback is not to blame if another backend's memory gave it other inputs than it gave here.
  void check_transfers(const Launch& launch, const Sample& sample,
                       const detail::Backend& runner) const {
    if (sample.in_place || launch.op.updates != 0) return;
    for (const auto& link : detail::Access::state(launch.context).links()) {
      if (link->backend.get() == &runner || link->memory->is_host()) continue;
      for (size_t index = 0; index < launch.inputs.size(); ++index) {
        const Tensor& input = launch.inputs[index];
        if (&detail::storage_of(input).memory() != &*link->memory ||
            bytes_of(snapshot(input, reference_, true)) == bytes_of(sample.inputs[index])) {
          continue;
        }
        blame_memory(*link->backend,
                     fmt::format("two reads of input {} of {} gave different bytes", index,
                                 describe(sample)),
                     "memory,queue,*_queued");
      }
    }
  }

  std::string failures_;
  Context reference_ = open_reference();
  std::atomic<uint64_t> calls_{0};
};

}  // namespace

void verify(const Context& context, const std::string& failures) {
  if (!context.holds_values()) {
    refuse("verify: the first backend computes no values, so there is nothing to check");
  }
  for (const auto& link : detail::Access::state(context).links()) {
    if (link->memory->kind() == FERRULE_MEMORY_DEVICE) check_memory_contract(*link->backend);
  }
  detail::Access::state(context).set_observer(std::make_shared<Verifier>(failures));
}

}  // namespace ferrule::conformance
