// Rows of narrow dtypes to and from f32 and i32.
#include "simd/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::conversions {
namespace {

struct WidenByte {
  template <class V>
  HWY_INLINE Ints operator()(V bytes) const {
    return hn::PromoteTo(IntTag(), bytes);
  }
};

struct NarrowByte {
  HWY_INLINE auto operator()(Ints x) const {
    return hn::DemoteTo(hn::Rebind<uint8_t, IntTag>(), x & splat(0xFF));
  }
};

template <class Op, class In, class Out>
void convert(const void* source, void* destination, int64_t count) {
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    at.store(Op()(at.load(static_cast<const In*>(source))), static_cast<Out*>(destination));
  });
}

void install(KernelTable& kernels) {
  kernels.conversions[FERRULE_F16] = {convert<WidenF16, uint16_t, float>,
                                      convert<NarrowF16, float, uint16_t>};
  kernels.conversions[FERRULE_BF16] = {convert<WidenBf16, uint16_t, float>,
                                       convert<NarrowBf16, float, uint16_t>};
  kernels.conversions[FERRULE_I8] = {convert<WidenByte, int8_t, int32_t>,
                                     convert<NarrowByte, int32_t, uint8_t>};
  kernels.conversions[FERRULE_U8] = {convert<WidenByte, uint8_t, int32_t>,
                                     convert<NarrowByte, int32_t, uint8_t>};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::conversions
HWY_AFTER_NAMESPACE();
