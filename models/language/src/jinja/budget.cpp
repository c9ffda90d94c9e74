#include "jinja/budget.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace ferrule::jinja {
namespace {

thread_local Budget* active_budget = nullptr;

}  // namespace

Limits Limits::for_input(size_t bytes) {
  Limits limits;
  limits.steps += 8 * bytes;
  limits.memory_bytes += 32 * bytes;
  limits.output_bytes += 8 * bytes;
  return limits;
}

Budget::Budget(const Limits& limits) : limits_(limits) { active_budget = this; }

Budget::~Budget() { active_budget = nullptr; }

void Budget::spend(uint64_t steps) {
  Budget* budget = active_budget;
  if (budget == nullptr) return;
  budget->steps_ += steps;
  if (budget->steps_ > budget->limits_.steps) {
    refuse("it takes more than the limit of {} steps", budget->limits_.steps);
  }
}

void Budget::allocate(size_t bytes) {
  Budget* budget = active_budget;
  if (budget == nullptr) return;
  if (bytes > budget->limits_.memory_bytes - budget->memory_bytes_) {
    refuse("it takes more than the limit of {} bytes of memory", budget->limits_.memory_bytes);
  }
  scan(bytes);
  budget->memory_bytes_ += bytes;
}

void Budget::release(size_t bytes) {
  if (Budget* budget = active_budget) {
    budget->memory_bytes_ -= std::min(bytes, budget->memory_bytes_);
  }
}

}  // namespace ferrule::jinja
