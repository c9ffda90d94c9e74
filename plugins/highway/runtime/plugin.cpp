// The descriptor, and the choice of a SIMD target for each context.
#include <strings.h>
#include <sys/auxv.h>

#include <cstdio>
#include <cstring>
#include <new>

#include "simd/targets.hpp"

namespace ferrule::highway {
namespace {

constexpr const char* kMaxTargetKey = "max_target";

struct NamedTarget {
  const char* name;
  int64_t target;
};

// A lower bit is a better target. The first name of a target is the one that variants use.
constexpr NamedTarget kNamedTargets[] = {
    {"scalar", HWY_BASELINE_SCALAR},
    {"emu128", HWY_BASELINE_SCALAR},
#if HWY_ARCH_X86
    {"sse4", HWY_SSE4},
    {"avx2", HWY_AVX2},
    {"avx3", HWY_AVX3},
    {"avx512", HWY_AVX3},
    {"avx3_dl", HWY_AVX3_DL},
#elif HWY_ARCH_ARM
#ifdef HWY_NEON_WITHOUT_AES
    {"neon_without_aes", HWY_NEON_WITHOUT_AES},
#endif
    {"neon", HWY_NEON},
    {"neon_dot", kNeonDot},
#endif
};

/// Highway's own test also asks for AES, which no kernel uses, and which a Raspberry Pi 4 lacks.
int64_t supported_targets() {
  int64_t targets = HWY_BASELINE_SCALAR;
#if HWY_ARCH_X86_64
  if (__builtin_cpu_supports("x86-64-v2")) targets |= HWY_SSE4;
  if (__builtin_cpu_supports("x86-64-v3")) targets |= HWY_AVX2;
  if (__builtin_cpu_supports("x86-64-v4")) targets |= HWY_AVX3;
#elif HWY_ARCH_ARM_A64
  targets |= HWY_NEON;
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) targets |= kNeonDot;
#endif
  return targets;
}

/// The targets that are compiled and that this CPU runs.
int64_t usable_targets() {
  // Asked once, because hwy::SupportedTargets also writes Highway's global choice.
  static const int64_t kSupported = (hwy::SupportedTargets() & ~kNeonDot) | supported_targets();
  return kSupported & Registrar::compiled_targets();
}

FerruleStatus unknown_target(const char* value, FerruleError* error) {
  char names[128] = "";
  for (const NamedTarget& named : kNamedTargets) {
    const size_t used = std::strlen(names);
    std::snprintf(names + used, sizeof(names) - used, "%s%s", used == 0 ? "" : ", ", named.name);
  }
  return invalid_argument(error, "unknown %s '%s'; use one of: %s", kMaxTargetKey, value, names);
}

FerruleStatus apply_option(const FerruleOption& option, int64_t& targets, FerruleError* error) {
  if (std::strcmp(option.key, kMaxTargetKey) != 0) {
    return invalid_argument(error, "unknown option '%s'; the only option is %s", option.key,
                            kMaxTargetKey);
  }
  for (const NamedTarget& named : kNamedTargets) {
    if (strcasecmp(option.value, named.name) == 0) {
      targets = usable_targets() & ~(named.target - 1);
      return FERRULE_OK;
    }
  }
  return unknown_target(option.value, error);
}

FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** created) {
  int64_t targets = usable_targets();
  for (uint32_t i = 0; i < info->option_count; ++i) {
    const FerruleStatus status = apply_option(info->options[i], targets, info->error);
    if (status != FERRULE_OK) return status;
  }
  auto* context =
      new (std::nothrow) FerruleContext{.host = info->host, .target = targets & -targets};
  if (context == nullptr) {
    std::snprintf(info->error->text, info->error->capacity, "no memory for a context");
    return FERRULE_OUT_OF_MEMORY;
  }
  Registrar::install_all(context->kernels, targets);
  *created = context;
  return FERRULE_OK;
}

void destroy(FerruleContext* context) { delete context; }

const char* target(FerruleContext* context) {
  return context->target == kNeonDot ? "NEON_DOT" : hwy::TargetName(context->target);
}

/// One max_target option for each usable target.
struct Variants {
  Variants() {
    int64_t unlisted = usable_targets();
    for (const NamedTarget& named : kNamedTargets) {
      if ((unlisted & named.target) != 0) options[extension.count++] = {kMaxTargetKey, named.name};
      unlisted &= ~named.target;
    }
  }

  std::array<FerruleOption, std::size(kNamedTargets)> options{};
  FerruleVariantsExtension extension{sizeof(FerruleVariantsExtension), 0, options.data()};
};

const void* find_extension(FerruleContext* /*context*/, const char* id) {
  if (std::strcmp(id, FERRULE_VARIANTS_EXTENSION) != 0) return nullptr;
  static const Variants kVariants;
  return &kVariants.extension;
}

const Kernel& kernel_for(const FerruleContext& context, uint32_t op, const FerruleCall& call) {
  const KernelTable& table = context.kernels;
  return HWY_UNLIKELY(has_i64(call)) && table.i64_ops[op].run != nullptr ? table.i64_ops[op]
                                                                         : table[op];
}

FerruleStatus supports(FerruleContext* context, const FerruleCall* call,
                       uint64_t* workspace_bytes) {
  if (call->op >= FERRULE_OP_COUNT) return FERRULE_UNSUPPORTED;
  const Kernel& kernel = kernel_for(*context, call->op, *call);
  const bool accepted = kernel.run != nullptr && kernel.supports(*context, *call, *workspace_bytes);
  return accepted ? FERRULE_OK : FERRULE_UNSUPPORTED;
}

template <int kOp>
FerruleStatus run(FerruleContext* context, const FerruleCall* call) {
  return kernel_for(*context, kOp, *call).run(*context, *call);
}

#define FERRULE_SLOT(name, NAME, Attrs) run<FERRULE_OP_##NAME>,
constexpr FerruleTensorOps kOps = {sizeof(FerruleTensorOps), FERRULE_OPS(FERRULE_SLOT)};
#undef FERRULE_SLOT

constexpr FerrulePlugin kPlugin = {
    .struct_size = sizeof(FerrulePlugin),
    .abi_major = FERRULE_ABI_MAJOR,
    .abi_minor = FERRULE_ABI_MINOR,
    .name = "highway",
    .version = FERRULE_VERSION,
    .ops = &kOps,
    .supports = supports,
    .create = create,
    .destroy = destroy,
    .target = target,
    .find_extension = find_extension,
};

}  // namespace
}  // namespace ferrule::highway

const FerrulePlugin* ferrule_plugin_entry(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  return &ferrule::highway::kPlugin;
}
