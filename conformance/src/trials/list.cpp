#include <fmt/core.h>

#include <algorithm>

#include "trials/extensions.hpp"

namespace ferrule::conformance::runner {
namespace {

using CaseTrial = std::function<Verdict(Lab&, const Case&)>;

constexpr uint64_t kGibibyte = uint64_t{1} << 30;

bool has_word(const Case& base, std::string_view word) {
  return base.name.find(word) != std::string::npos;
}

Verdict has_no_memory() { return declined(kNoOwnMemory); }

/// A lack of memory is no fault.
Verdict within_memory(const std::function<Verdict()>& trial) {
  try {
    return trial();
  } catch (const NoDeviceMemory& error) {
    return declined(fmt::format("{}: {}", kNoRoomForCase, error.what()));
  }
}

Verdict with_first_accepted(Lab& lab, const std::vector<Case>& bases, const CaseTrial& trial) {
  for (const Case& base : bases) {
    if (lab.instance.backend().kernel(base.slot) == nullptr) continue;
    StagedCall call = lab.stage(base.make(lab.reference, lab.seed));
    if (call.is_accepted() && !call.run()) return trial(lab, base);
  }
  return declined("the backend computes none of the typical calls");
}

/// For the op whose plain cases start at `first`.
void add_trials(std::vector<Case>& cases, size_t first) {
  const size_t end = cases.size();
  for (size_t index = first; index < end; ++index) {
    const std::optional<Tiling> tiling = tiling_of(cases[index]);
    if (!tiling && !has_word(cases[index], "typical")) continue;
    const Case base = cases[index];
    const auto add = [&](const std::string& label, const CaseTrial& trial) {
      Case& added = cases.emplace_back(base);
      added.name += "_" + label;
      added.trial = [=](Lab& lab) { return trial(lab, base); };
    };
    if (tiling) {
      add("many_elements", [=](Lab& lab, const Case& tile) {
        return within_memory([&] { return try_many_elements(lab, tile, *tiling); });
      });
    }
    if (!has_word(base, "typical")) continue;
    // f16 and i32 stand for these.
    if (base.dtype == DType::bf16 || base.dtype == DType::i8 || base.dtype == DType::u8) continue;
    add("repeated", try_repeated_calls);
    if (has_word(base, "refused")) {
      const std::string name = base.name.substr(0, base.name.rfind("_refused"));
      const Case good = *std::ranges::find(std::span(cases).subspan(first), name, &Case::name);
      add("queued", [=](Lab& lab, const Case& bad) {
        return lab.instance.is_host() ? has_no_memory() : try_queued_refusal(lab, bad, good);
      });
      continue;
    }
    add("other_values", try_other_values);
    add("two_contexts", try_two_contexts);
    add("queued", [](Lab& lab, const Case& queued) {
      return lab.instance.is_host() ? has_no_memory() : try_queued_call(lab, queued);
    });
    add("constants", try_constant_inputs);
    if (has_word(base, "strided")) continue;
    for (const uint64_t gibibytes : {2, 4, 16}) {
      if (gibibytes != 4 && base.dtype != DType::f32) continue;
      add(fmt::format("past_{}_gib", gibibytes), [=](Lab& lab, const Case& distant) {
        return within_memory(
            [&] { return try_distant_operands(lab, distant, gibibytes * kGibibyte); });
      });
    }
  }
}

void add_scenarios(std::vector<Case>& cases) {
  std::vector<Case> typical;
  std::ranges::copy_if(cases, std::back_inserter(typical), [](const Case& base) {
    return !base.trial && has_word(base, "typical") && !has_word(base, "refused");
  });
  const auto add = [&](const char* group, DType dtype, const std::string& label,
                       std::function<Verdict(Lab&)> trial) {
    cases.push_back({.name = fmt::format("{}/{}/{}", group, to_string(dtype), label),
                     .dtype = dtype,
                     .trial = std::move(trial)});
  };
  const auto on_device = [](const std::function<Verdict(Lab&)>& trial) {
    return [=](Lab& lab) {
      return lab.instance.is_host() ? has_no_memory() : within_memory([&] { return trial(lab); });
    };
  };
  add("memory", DType::u8, "offsets", on_device(try_copies_at_offsets));
  add("memory", DType::u8, "reused_source", on_device(try_reused_source));
  add("memory", DType::u8, "many_buffers", on_device(try_many_buffers));
  add("memory", DType::u8, "repeated", on_device(try_repeated_buffers));
  for (const uint64_t gibibytes : {2, 4, 16}) {
    add("memory", DType::u8, fmt::format("past_{}_gib", gibibytes),
        on_device([=](Lab& lab) { return try_distant_copies(lab, gibibytes * kGibibyte); }));
  }
  add("device", DType::u8, "list", try_device_list);
  add("device", DType::u8, "free_memory", try_free_memory);
  add("device", DType::u8, "constants",
      [](Lab& lab) { return within_memory([&] { return try_constant_bytes(lab); }); });
  add("device", DType::u8, "marks", try_marks);
  add("device", DType::f32, "timed_calls", try_timed_calls);
  for (const int length : {12, 300, 5000}) {
    add("queue", DType::f32, fmt::format("chain_{}", length),
        on_device([=](Lab& lab) { return try_chain_of_calls(lab, length); }));
  }
  for (const DType cache : {DType::f32, DType::f16}) {
    add("model", cache, "language", [=](Lab& lab) { return try_language_model(lab, cache); });
  }
  add("model", DType::f32, "dense_training", try_dense_training);
  add("model", DType::f32, "convolutional_training", try_convolutional_training);
  add("contexts", DType::f32, "one_destroyed",
      [=](Lab& lab) { return with_first_accepted(lab, typical, try_destroying_a_context); });
  add("contexts", DType::f32, "long_life",
      [=](Lab& lab) { return with_first_accepted(lab, typical, try_long_life); });
  add("contexts", DType::f32, "repeated",
      [=](Lab& lab) { return with_first_accepted(lab, typical, try_repeated_contexts); });
}

}  // namespace

std::unique_ptr<Instance> Lab::create() const {
  trace.enter_backend("while a further context was created");
  Registry copy = *registry;
  return std::make_unique<Instance>(instance.backend(), copy.backend(copy.chain.front()), 1);
}

std::vector<Case> cases_and_trials() {
  std::vector<Case> cases;
  size_t first = 0;
  for (Case& plain : builtin_cases()) {
    if (!cases.empty() && plain.slot != cases.back().slot) {
      add_trials(cases, first);
      first = cases.size();
    }
    cases.push_back(std::move(plain));
  }
  add_trials(cases, first);
  add_scenarios(cases);
  return cases;
}

}  // namespace ferrule::conformance::runner
