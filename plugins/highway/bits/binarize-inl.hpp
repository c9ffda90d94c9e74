// binarize: each element's sign, times the mean magnitude of all.
#include "elementwise/map-inl.hpp"
#include "reduce/folds-inl.hpp"
#include "reduce/reduce.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::binarize {
namespace {

struct MagnitudeFold {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Floats take(Floats total, Floats x) { return total + hn::Abs(x); }
};

Partial sum_magnitudes(const void* row, int64_t count) {
  return {sum_of_row<MagnitudeFold>(static_cast<const float*>(row), count), 0};
}

struct ScaledSign {
  HWY_INLINE Floats operator()(Floats x) const { return sign_of(x) * splat(scale); }

  float scale;
};

FerruleStatus run_binarize(const FerruleContext& context, const FerruleCall& call) {
  ScaledSign op{};
  FerruleTensor mean{.buffer = &op.scale, .rank = call.inputs[0].rank, .dtype = FERRULE_F32};
  std::fill_n(mean.shape, mean.rank, 1);
  Partial workspace[kMaxReduceTasks];
  reduce(context, call.inputs[0], mean, IndexSpace::kAllDims,
         {Reducer::Kind::kMean, sum_magnitudes, nullptr}, workspace);
  return map<1, float>(context, call, op);
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_BINARIZE] = {supports_floats, run_binarize};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::binarize
HWY_AFTER_NAMESPACE();
