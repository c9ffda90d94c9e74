// Elementwise kernels made from functors on vectors.
#if defined(FERRULE_ELEMENTWISE_MAP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_ELEMENTWISE_MAP_INL
#undef FERRULE_ELEMENTWISE_MAP_INL
#else
#define FERRULE_ELEMENTWISE_MAP_INL
#endif

#include "elementwise/map.hpp"
#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

/// The RowFunction for a functor that takes `kInputs` vectors of In and gives one of Out.
template <class Op, int kInputs, class In, class Out = In, class D = FloatTag,
          bool kStreams = false>
void row_function(void* const* rows, int64_t count, const void* parameters) {
  // Local copies, which the stores cannot alias, stay in registers.
  const Op op = *static_cast<const Op*>(parameters);
  const auto* first = static_cast<const In*>(rows[0]);
  const auto* second = static_cast<const In*>(rows[std::min(1, kInputs)]);
  const auto* third = static_cast<const In*>(rows[std::min(2, kInputs)]);
  auto* output = static_cast<Out*>(rows[kInputs]);
  const auto body = [&](auto at) FERRULE_SIMD_LAMBDA {
    if constexpr (kInputs == 0) {
      at.store(op(), output);
    } else if constexpr (kInputs == 1) {
      at.store(op(at.load(first)), output);
    } else if constexpr (kInputs == 2) {
      at.store(op(at.load(first), at.load(second)), output);
    } else {
      at.store(op(at.load(first), at.load(second), at.load(third)), output);
    }
  };
  if constexpr (kStreams) {
    stream_vectors(0, count, body);
  } else {
    for_each_vector<D>(count, body);
  }
}

/// Applies `op` to every element of a call whose operands compute in In and Out.
template <int kInputs, class In, class Out = In, class Op>
HWY_INLINE FerruleStatus map(const FerruleContext& context, const FerruleCall& call, const Op& op,
                             int64_t grain = kCheapGrain) {
  return map_to_one<kInputs>(context, call, row_function<Op, kInputs, In, Out>, &op, grain,
                             row_function<Op, kInputs, In, Out, FloatTag, true>);
}

/// Kernel::run for a functor without attributes, on floats.
template <class Op, int kInputs = 1, int64_t kGrain = kCheapGrain>
FerruleStatus run_on_floats(const FerruleContext& context, const FerruleCall& call) {
  static constexpr Op kOp{};
  return map<kInputs, float>(context, call, kOp, kGrain);
}

/// The same on every plain type.
template <class Op, int kInputs = 1>
FerruleStatus run_on_plain(const FerruleContext& context, const FerruleCall& call) {
  static constexpr Op kOp{};
  return is_float(call.outputs[0].dtype) ? map<kInputs, float>(context, call, kOp)
                                         : map<kInputs, int32_t>(context, call, kOp);
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
