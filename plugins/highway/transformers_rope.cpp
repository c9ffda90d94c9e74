// rope. A token's sines and cosines are computed once, for all of its heads.
#include "family.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transformers_rope.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>
#include <cmath>

#include "math-inl.hpp"
#include "staged_rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

/// One worker's part of the workspace.
struct Turns {
  Turns(float* scratch, int64_t pair_count)
      : pairs(pair_count),
        sines(scratch),
        cosines(sines + staging_floats(pairs)),
        quarters(reinterpret_cast<int32_t*>(cosines + staging_floats(pairs))),
        line(cosines + 2 * staging_floats(pairs)) {}

  static int64_t floats(const FerruleCall& call) {
    return 3 * staging_floats(call.inputs[2].shape[0]) + staging_floats(call.inputs[0].shape[3]);
  }

  int64_t pairs;
  float* sines;
  float* cosines;
  int32_t* quarters;
  float* line;
};

/// Whole quarter turns come off each angle in double, so that f32 has only a small one to hold.
void compute_turns(int32_t position, const FerruleTensor& frequencies, const Turns turns) {
  constexpr double kDoubleRounder = 0x1.8p52;
  constexpr double kLargestDirectAngle = 0x1p26;
  const auto* frequency = data_of<const float>(frequencies);
  for (int64_t pair = 0; pair < turns.pairs; ++pair) {
    double angle = position * double{frequency[pair * frequencies.strides[0]]};
    if (std::abs(angle) > kLargestDirectAngle) angle = std::atan2(std::sin(angle), std::cos(angle));
    const double quarters = angle * (2 * std::numbers::inv_pi);
    const double rounded = quarters + kDoubleRounder;
    turns.quarters[pair] = static_cast<int32_t>(std::bit_cast<uint64_t>(rounded) & 3);
    turns.sines[pair] =
        static_cast<float>((quarters - (rounded - kDoubleRounder)) * (std::numbers::pi / 2));
  }
  for_each_vector(turns.pairs, [&](auto at) FERRULE_SIMD_LAMBDA {
    const Ints quarters = at.load(turns.quarters);
    const Floats rest = at.load(turns.sines);
    at.store(sin_of_turns(quarters, rest), turns.sines);
    at.store(sin_of_turns(quarters + splat(1), rest), turns.cosines);
  });
}

void turn_halves(const float* x, float* y, const Turns turns) {
  for_each_vector(turns.pairs, [&](auto at) FERRULE_SIMD_LAMBDA {
    const Floats a = at.load(x);
    const Floats b = at.load(x + turns.pairs);
    const Floats sine = at.load(turns.sines);
    const Floats cosine = at.load(turns.cosines);
    at.store(a * cosine - b * sine, y);
    at.store(a * sine + b * cosine, y + turns.pairs);
  });
}

void turn_neighbours(const float* x, float* y, const Turns turns) {
  const FloatTag d;
  int64_t pair = 0;
  for (; pair + kWideLanes <= turns.pairs; pair += kWideLanes) {
    Floats a;
    Floats b;
    hn::LoadInterleaved2(d, x + 2 * pair, a, b);
    const Floats sine = hn::LoadU(d, turns.sines + pair);
    const Floats cosine = hn::LoadU(d, turns.cosines + pair);
    hn::StoreInterleaved2(a * cosine - b * sine, a * sine + b * cosine, d, y + 2 * pair);
  }
  for (; pair < turns.pairs; ++pair) {
    const float a = x[2 * pair];
    const float b = x[2 * pair + 1];
    y[2 * pair] = a * turns.cosines[pair] - b * turns.sines[pair];
    y[2 * pair + 1] = a * turns.sines[pair] + b * turns.cosines[pair];
  }
}

bool supports_rope(const FerruleContext& context, const FerruleCall& call,
                   uint64_t& workspace_bytes) {
  workspace_bytes = thread_count(context) * Turns::floats(call) * kWideBytes;
  return is_float(call.inputs[0].dtype);
}

FerruleStatus run_rope(const FerruleContext& context, const FerruleCall& call) {
  const int64_t elements = ferrule_element_count(call.inputs);
  if (elements == 0) return FERRULE_OK;
  const StagedRows input(context, call.inputs[0]);
  const StagedRows output(context, call.outputs[0]);
  const FerruleTensor& positions = call.inputs[1];
  const FerruleTensor& frequencies = call.inputs[2];
  const auto& shape = call.inputs[0].shape;
  const auto turn =
      attrs_of<FerruleRopeAttrs>(call).interleaved != 0 ? turn_neighbours : turn_halves;

  const auto run_token = [&](int64_t token, const Turns& turns) {
    compute_turns(data_of<int32_t>(positions)[token * positions.strides[0]], frequencies, turns);
    for (int64_t batch = 0; batch < shape[0]; ++batch) {
      for (int64_t head = 0; head < shape[1]; ++head) {
        char* to = output.at(batch, head, token);
        const float* x = input.read(input.at(batch, head, token), turns.line);
        float* y = output.destination(to, turns.line);
        turn(x, y, turns);
        if (x != y) std::copy(x + 2 * turns.pairs, x + shape[3], y + 2 * turns.pairs);
        output.commit(turns.line, to);
      }
    }
  };
  const int64_t tokens = shape[2];
  const int64_t per_task =
      range_length(context, tokens, divide_up(kCheapGrain / 2, elements / tokens));
  parallel_for(context, divide_up(tokens, per_task), [&](int64_t task, uint32_t worker) {
    const Turns turns(static_cast<float*>(call.workspace) + worker * Turns::floats(call),
                      frequencies.shape[0]);
    const int64_t end = std::min(tokens, (task + 1) * per_task);
    for (int64_t token = task * per_task; token < end; ++token) run_token(token, turns);
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) { kernels[FERRULE_OP_ROPE] = {supports_rope, run_rope}; }

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
FERRULE_HIGHWAY_FAMILY(install)
#endif
