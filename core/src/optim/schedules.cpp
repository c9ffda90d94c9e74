#include <numbers>

#include "ferrule/optim.hpp"
#include "optim/checks.hpp"

namespace ferrule::optim {
namespace {

void require_step(const char* schedule, int64_t step) {
  if (step < 0) refuse("{}: steps count from 0, so there is no step {}", schedule, step);
}

double ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Schedule cosine_schedule(double peak_rate, int64_t steps, const CosineOptions& options) {
  require_between("cosine_schedule", "peak_rate", peak_rate);
  require_between("cosine_schedule", "final_rate", options.final_rate);
  const int64_t warmup = options.warmup_steps;
  if (warmup < 0 || warmup >= steps) {
    refuse("cosine_schedule: it needs 0 <= warmup_steps < steps, but has {} and {}", warmup, steps);
  }
  return [=](int64_t step) {
    require_step("cosine_schedule", step);
    if (step < warmup) return peak_rate * ratio(step + 1, warmup + 1);
    const double progress = ratio(std::min(step, steps) - warmup, steps - warmup);
    return std::lerp(options.final_rate, peak_rate,
                     (1 + std::cos(std::numbers::pi * progress)) / 2);
  };
}

Schedule step_schedule(double first_rate, int64_t period, double factor) {
  require_between("step_schedule", "first_rate", first_rate);
  require_between("step_schedule", "factor", factor);
  if (period < 1) refuse("step_schedule: the period must be at least 1, not {}", period);
  return [=](int64_t step) {
    require_step("step_schedule", step);
    const int64_t periods = step / period;
    return first_rate * std::pow(factor, static_cast<double>(periods));
  };
}

}  // namespace ferrule::optim
