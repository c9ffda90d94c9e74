// sgd_step and adam_step.
#include "elementwise/map-inl.hpp"
#include "optim/adam-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::optim {
namespace {

// Each output of a step is one of its inputs, but the two have separate rows when they are staged.

struct SgdFactors {
  float learning_rate;
  float momentum;
  float weight_decay;
  bool nesterov;
};

template <bool kHasVelocity>
void sgd_row(void* const* rows, int64_t count, const void* parameters) {
  const SgdFactors factors = *static_cast<const SgdFactors*>(parameters);
  constexpr int kInputs = kHasVelocity ? 3 : 2;
  const auto* weights = static_cast<const float*>(rows[0]);
  const auto* gradients = static_cast<const float*>(rows[1]);
  const auto* velocities = kHasVelocity ? static_cast<const float*>(rows[2]) : nullptr;
  auto* new_weights = static_cast<float*>(rows[kInputs]);
  auto* new_velocities = kHasVelocity ? static_cast<float*>(rows[kInputs + 1]) : nullptr;
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    const Floats weight = at.load(weights);
    Floats step = hn::MulAdd(splat(factors.weight_decay), weight, at.load(gradients));
    if constexpr (kHasVelocity) {
      const Floats velocity = hn::MulAdd(splat(factors.momentum), at.load(velocities), step);
      at.store(velocity, new_velocities);
      step = factors.nesterov ? hn::MulAdd(splat(factors.momentum), velocity, step) : velocity;
    }
    at.store(hn::NegMulAdd(splat(factors.learning_rate), step, weight), new_weights);
  });
}

FerruleStatus run_sgd_step(const FerruleContext& context, const FerruleCall& call) {
  const auto& attrs = attrs_of<FerruleSgdAttrs>(call);
  const SgdFactors factors{static_cast<float>(attrs.learning_rate),
                           static_cast<float>(attrs.momentum),
                           static_cast<float>(attrs.weight_decay), attrs.nesterov != 0};
  return map_rows(context, call, call.input_count == 3 ? sgd_row<true> : sgd_row<false>, &factors,
                  kCheapGrain / 2);
}

void adam_row(void* const* rows, int64_t count, const void* parameters) {
  const AdamFactors factors = *static_cast<const AdamFactors*>(parameters);
  const auto* weights = static_cast<const float*>(rows[0]);
  const auto* gradients = static_cast<const float*>(rows[1]);
  const auto* means = static_cast<const float*>(rows[2]);
  const auto* squares = static_cast<const float*>(rows[3]);
  auto* new_weights = static_cast<float*>(rows[4]);
  auto* new_means = static_cast<float*>(rows[5]);
  auto* new_squares = static_cast<float*>(rows[6]);
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    Floats weight = at.load(weights);
    Floats gradient = at.load(gradients);
    factors.apply_decay(gradient, weight);
    Floats mean = at.load(means);
    Floats square = at.load(squares);
    factors.step(gradient, weight, mean, square);
    at.store(weight, new_weights);
    at.store(mean, new_means);
    at.store(square, new_squares);
  });
}

FerruleStatus run_adam_step(const FerruleContext& context, const FerruleCall& call) {
  constexpr uint32_t kStepInput = 4;
  const int32_t step = *data_of<const int32_t>(call.inputs[kStepInput]);
  if (step < 1) return refuse_step_count(call, step);
  const AdamFactors factors(attrs_of<FerruleAdamAttrs>(call), step);
  FerruleCall without_step = call;
  without_step.input_count = kStepInput;
  return map_rows(context, without_step, adam_row, &factors, kCostlyGrain);
}

bool supports_step(const FerruleContext& /*context*/, const FerruleCall& call,
                   uint64_t& /*workspace_bytes*/) {
  return call.inputs[0].dtype == FERRULE_F32;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_SGD_STEP] = {supports_step, run_sgd_step};
  kernels[FERRULE_OP_ADAM_STEP] = {supports_step, run_adam_step};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::optim
HWY_AFTER_NAMESPACE();
