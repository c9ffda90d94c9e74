#include "runner/examiner.hpp"

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "cases/case_file.hpp"
#include "ferrule/registry.hpp"
#include "runner/float_mode.hpp"
#include "samples/bounds.hpp"

namespace ferrule::conformance::runner {
namespace {

constexpr std::array kThreadCounts{1, 3};
constexpr int kManyWorkers = 16;
constexpr std::array kPlacements{Placement::against_end, Placement::against_start,
                                 Placement::odd_offset};
/// A smaller case runs on several threads under the default variant alone.
constexpr int64_t kLargeElements = 1024;

bool is_large(const Sample& sample) {
  return sample.result.shape.element_count() >= kLargeElements ||
         std::ranges::any_of(sample.inputs, [](const Tensor& input) {
           return input.element_count() >= kLargeElements;
         });
}

uint64_t calls_of(const detail::Link& link) {
  uint64_t calls = 0;
  for (const detail::OpCounters& counters : link.counters) calls += counters.calls;
  return calls;
}

Verdict lacks_room(const BeyondDevice& error) {
  return declined(fmt::format("{}: {}", kNoRoomForCase, error.what()));
}

Verdict lacks_op() { return declined("the backend lacks this op"); }

}  // namespace

Examiner::Examiner(const Context& reference, Trace& trace, uint64_t seed)
    : bench_{reference, trace}, seed_(seed) {}

Verdict Examiner::open(const Registry& registry) {
  const FloatMode mode;
  try {
    registry_ = registry;
    add_settings(registry, "");
    add_many_workers();
    add_variants(registry);
    lab_.emplace(Lab{bench_.reference, bench_.trace, seed_, *settings_[0].instance, &registry_});
  } catch (const InputError& error) {
    if (settings_.empty()) throw;
    return failure("status", error.what());
  } catch (const Error& error) {
    return failure("status", error.what());
  }
  return mode.check("loading the backend (was it linked with -ffast-math?)");
}

void Examiner::add_settings(const Registry& registry, const std::string& variant) {
  for (const int threads : kThreadCounts) {
    const std::string name = variant.empty() ? "default variant" : "variant " + variant;
    const std::string label = name + ", " + counted(threads, "thread");
    bench_.trace.set_setting(label);
    bench_.trace.enter_backend("while the backend was loaded and created");
    Setting& setting = settings_.emplace_back(
        Setting{Context::from_registry(registry, {.threads = threads, .strict = true}), label,
                variant.empty(), threads});
    setting.instance = std::make_unique<Instance>(*setting.link().backend);
    // A pooled buffer may hold the right answer already, and would hide an unwritten output.
    setting.context.limit_buffer_cache(0);
  }
}

void Examiner::add_many_workers() {
  const std::string label = "default variant, " + counted(kManyWorkers, "worker");
  bench_.trace.set_setting(label);
  bench_.trace.enter_backend("while the backend was created");
  auto instance = std::make_unique<Instance>(*settings_[0].link().backend,
                                             registry_.backend(registry_.chain[0]), kManyWorkers);
  settings_.push_back({settings_[0].context, label, true, kManyWorkers, std::move(instance), true});
}

void Examiner::add_variants(const Registry& registry) {
  const auto* offered = static_cast<const FerruleVariantsExtension*>(
      settings_.front().link().backend->extension(FERRULE_VARIANTS_EXTENSION));
  if (offered == nullptr) return;
  if (offered->struct_size < offsetof(FerruleVariantsExtension, variants) + sizeof(void*)) {
    throw Error("the variants extension needs its struct_size");
  }
  for (const FerruleOption& option : std::span(offered->variants, offered->count)) {
    Registry varied = registry;
    varied.backend(registry.chain.front()).options[option.key] = option.value;
    add_settings(varied, fmt::format("{}={}", option.key, option.value));
  }
}

std::string Examiner::library() const { return settings_.front().link().backend->info().library; }

std::string Examiner::precision() const {
  return to_string(settings_.front().instance->precision());
}

void Examiner::close() {
  bench_.trace.forget_regions();
  bench_.trace.enter_backend("while the backend was destroyed");
  lab_.reset();
  for (; !settings_.empty(); settings_.pop_back()) {
    bench_.trace.set_setting(settings_.back().label);
    bench_.trace.enter_backend("while the backend was destroyed");
  }
}

Verdict Examiner::check_case(const Case& builtin) {
  if (builtin.make && settings_[0].link().backend->kernel(builtin.slot) == nullptr) {
    return lacks_op();
  }
  bench_.trace.leave_backend();
  if (builtin.trial) return check_trial(builtin);
  return check_sample(builtin.make(bench_.reference, seed_), builtin.has_real_size());
}

Verdict Examiner::check_trial(const Case& builtin) try {
  const Setting& setting = settings_.front();
  if (!setting.context.holds_values()) return declined("this check depends on values");
  bench_.trace.set_setting(setting.label);
  if (builtin.make) {
    // Under guard first, so that an ordinary mistake keeps its name and corrupts nothing.
    const Sample sample = builtin.make(bench_.reference, seed_);
    Verdict plain = Harness(bench_, sample).check(*setting.instance, kPlacements);
    if (plain.status != Status::passed) return plain;
  }
  bench_.trace.forget_regions();
  const FloatMode mode;
  const Verdict verdict = builtin.trial(*lab_);
  bench_.trace.leave_backend();
  const Verdict mode_verdict = mode.check("the backend");
  return mode_verdict.failed() ? mode_verdict : verdict;
} catch (const BeyondDevice& error) {
  return lacks_room(error);
} catch (const Error& error) {
  return failure("status", error.what());
}

Verdict Examiner::check_file(const std::string& path) {
  bench_.trace.leave_backend();
  if (const auto sample = saved_sample(path, bench_.reference)) {
    const bool has_op = settings_.front().link().backend->kernel(sample->op->slot) != nullptr;
    return has_op ? check_sample(*sample) : lacks_op();
  }
  Verdict verdict = in_each_setting([&](const Setting& setting) {
    if (setting.is_own) return declined("the core does not reach this context");
    return through_core(setting, "while the case file ran", [&] {
      Result result;
      run_case_file(path, setting.context, result);
      return Verdict{result.status, result.check, result.message};
    });
  });
  if (verdict.check == "case file") throw InputError(verdict.message);
  return verdict;
}

// A case passes if some setting passes it and none fails it.
Verdict Examiner::in_each_setting(const Check& check) {
  std::optional<Verdict> outcome;
  bool passed_on_one_thread = false;
  for (const Setting& setting : settings_) {
    bench_.trace.set_setting(setting.label);
    Verdict verdict;
    try {
      verdict = check(setting);
    } catch (const BeyondDevice& error) {
      verdict = lacks_room(error);
    } catch (const Error& error) {
      verdict = failure("status", error.what());
    }
    bench_.trace.leave_backend();
    if (setting.threads == 1) passed_on_one_thread = verdict.status == Status::passed;
    if (verdict.failed()) {
      if (passed_on_one_thread &&
          (verdict.check == "values" || verdict.check == "unwritten-output")) {
        verdict = failure("threads", "right on one thread, but " + verdict.message);
      }
      if (verdict.check != "case file") verdict.message += fmt::format(" ({})", setting.label);
      return verdict;
    }
    if (!outcome || verdict.status == Status::passed) outcome = verdict;
  }
  return outcome.value_or(lacks_op());
}

Verdict Examiner::through_core(const Setting& setting, const char* stage,
                               const std::function<Verdict()>& check) {
  const uint64_t calls_before = calls_of(setting.link());
  const FloatMode mode;
  bench_.trace.forget_regions();
  bench_.trace.enter_backend(stage);
  Verdict verdict;
  try {
    verdict = check();
  } catch (const UnsupportedError& error) {
    verdict = declined(error.what());
  }
  if (verdict.status != Status::declined) {
    bench_.kernel_calls += calls_of(setting.link()) - calls_before;
  }
  const Verdict mode_verdict = mode.check("a kernel");
  return mode_verdict.failed() ? mode_verdict : verdict;
}

Verdict Examiner::check_sample(const Sample& sample, bool has_real_size) {
  if (!settings_.front().context.holds_values()) {
    if (sample.refused) return declined("the refusal depends on values");
    return in_each_setting([&](const Setting& setting) {
      return setting.threads == 1 ? check_shapes(sample, setting)
                                  : declined("there is no work to share out");
    });
  }
  Harness harness(bench_, sample);
  const bool large = is_large(sample) && !has_real_size;
  return in_each_setting([&](const Setting& setting) {
    const bool one_thread = setting.threads == 1;
    if (!one_thread && !large && !setting.is_default) return declined("too small to share out");
    const size_t placements = has_real_size || setting.is_own ? 1 : kPlacements.size();
    Verdict verdict = harness.check(*setting.instance, std::span(kPlacements).first(placements));
    if (verdict.status != Status::passed || !sample.differentiable || !one_thread) return verdict;
    const Verdict gradient = check_gradient(sample, setting);
    return gradient.failed() ? gradient : verdict;
  });
}

Verdict Examiner::check_shapes(const Sample& sample, const Setting& setting) {
  const Tensor want = evaluate(bench_.reference, sample).front();
  return through_core(setting, "in a call without values", [&]() -> Verdict {
    const auto inputs = map_to_vector(sample.inputs, [&](const Tensor& input) {
      return detail::uninitialized(setting.context, detail::spec_of(input));
    });
    const Tensor got = detail::run(
        {*sample.op, inputs, sample.attrs, &sample.result, &setting.context, sample.in_place});
    if (detail::spec_of(got) == detail::spec_of(want)) return {};
    return failure("shape", fmt::format("got {}, want {}", to_string(got), to_string(want)));
  });
}

Verdict Examiner::check_gradient(const Sample& sample, const Setting& setting) {
  return through_core(setting, "while gradients were checked", [&] {
    const auto difference = check_gradients(setting.context, bench_.reference, sample, seed_);
    return difference ? failure("gradient", *difference) : Verdict{};
  });
}

}  // namespace ferrule::conformance::runner
