// rope. A token's sines and cosines are computed once, for all of its heads.
#include <bit>
#include <cmath>

#include "runtime/staged_rows.hpp"
#include "simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::rope {
namespace {

/// One token's sines and cosines, in a worker's part of the workspace.
struct RopeTable {
  RopeTable(float* scratch, int64_t pair_count)
      : pairs(pair_count),
        sines(scratch),
        cosines(sines + staging_floats(pairs)),
        quadrants(reinterpret_cast<int32_t*>(cosines + staging_floats(pairs))),
        line(cosines + 2 * staging_floats(pairs)) {}

  static int64_t floats(const FerruleCall& call) {
    return 3 * staging_floats(call.inputs[2].shape[0]) + staging_floats(call.inputs[0].shape[3]);
  }

  int64_t pairs;
  float* sines;
  float* cosines;
  int32_t* quadrants;
  float* line;
};

/// Each angle is reduced by multiples of pi / 2 in double, so f32 holds only a small one.
void compute_sin_cos(int32_t position, const FerruleTensor& frequencies, const RopeTable table) {
  constexpr double kDoubleRounder = 0x1.8p52;
  constexpr double kLargestDirectAngle = 0x1p26;
  const auto* frequency = data_of<const float>(frequencies);
  for (int64_t pair = 0; pair < table.pairs; ++pair) {
    double angle = position * double{frequency[pair * frequencies.strides[0]]};
    if (std::abs(angle) > kLargestDirectAngle) angle = std::atan2(std::sin(angle), std::cos(angle));
    const double quadrants = angle * (2 * std::numbers::inv_pi);
    const double rounded = quadrants + kDoubleRounder;
    table.quadrants[pair] = static_cast<int32_t>(std::bit_cast<uint64_t>(rounded) & 3);
    table.sines[pair] =
        static_cast<float>((quadrants - (rounded - kDoubleRounder)) * (std::numbers::pi / 2));
  }
  for_each_vector(table.pairs, [&](auto at) FERRULE_SIMD_LAMBDA {
    const Ints quadrants = at.load(table.quadrants);
    const Floats rest = at.load(table.sines);
    at.store(sin_in_quadrant(quadrants, rest), table.sines);
    at.store(sin_in_quadrant(quadrants + splat(1), rest), table.cosines);
  });
}

void rope_half_split(const float* x, float* y, const RopeTable table) {
  for_each_vector(table.pairs, [&](auto at) FERRULE_SIMD_LAMBDA {
    const Floats a = at.load(x);
    const Floats b = at.load(x + table.pairs);
    const Floats sine = at.load(table.sines);
    const Floats cosine = at.load(table.cosines);
    at.store(a * cosine - b * sine, y);
    at.store(a * sine + b * cosine, y + table.pairs);
  });
}

void rope_interleaved(const float* x, float* y, const RopeTable table) {
  int64_t pair = 0;
  for (; pair + kLanes <= table.pairs; pair += kLanes) {
    Floats a;
    Floats b;
    hn::LoadInterleaved2(kTag, x + 2 * pair, a, b);
    const Floats sine = hn::LoadU(kTag, table.sines + pair);
    const Floats cosine = hn::LoadU(kTag, table.cosines + pair);
    hn::StoreInterleaved2(a * cosine - b * sine, a * sine + b * cosine, kTag, y + 2 * pair);
  }
  for (; pair < table.pairs; ++pair) {
    const float a = x[2 * pair];
    const float b = x[2 * pair + 1];
    y[2 * pair] = a * table.cosines[pair] - b * table.sines[pair];
    y[2 * pair + 1] = a * table.sines[pair] + b * table.cosines[pair];
  }
}

bool supports_rope(const FerruleContext& context, const FerruleCall& call,
                   uint64_t& workspace_bytes) {
  workspace_bytes = thread_count(context) * RopeTable::floats(call) * kWideBytes;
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
  const auto apply_rope =
      attrs_of<FerruleRopeAttrs>(call).interleaved != 0 ? rope_interleaved : rope_half_split;

  const auto run_token = [&](int64_t token, const RopeTable& table) {
    compute_sin_cos(data_of<int32_t>(positions)[token * positions.strides[0]], frequencies, table);
    for (int64_t batch = 0; batch < shape[0]; ++batch) {
      for (int64_t head = 0; head < shape[1]; ++head) {
        char* to = output.at(batch, head, token);
        const float* x = input.read(input.at(batch, head, token), table.line);
        float* y = output.destination(to, table.line);
        apply_rope(x, y, table);
        if (x != y) std::copy(x + 2 * table.pairs, x + shape[3], y + 2 * table.pairs);
        output.commit(table.line, to);
      }
    }
  };
  const int64_t grain = divide_up(kCheapGrain / 2, elements / shape[2]);
  parallel_ranges(context, shape[2], grain, [&](int64_t begin, int64_t end, uint32_t worker) {
    const RopeTable table(static_cast<float*>(call.workspace) + worker * RopeTable::floats(call),
                          frequencies.shape[0]);
    for (int64_t token = begin; token < end; ++token) run_token(token, table);
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) { kernels[FERRULE_OP_ROPE] = {supports_rope, run_rope}; }

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::rope
HWY_AFTER_NAMESPACE();
