// argsort, and the reductions of i64, for lines that one thread can walk.
#include "common/walk.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

/// The work of argsort grows with its square. The host composes longer ones.
constexpr int64_t kMostSerialTerms = 4096;

bool serial(Encoder& encoder) {
  const FerruleTensor& x = encoder.input();
  const FerruleTensor& y = encoder.output();
  const bool sorts = encoder.op() == FERRULE_OP_ARGSORT;
  if (x.dtype != FERRULE_I64 && !(sorts && is_plain(x.dtype))) return false;
  const auto& attrs = encoder.attrs<FerruleSortAttrs>();
  const uint64_t mask = sorts || encoder.op() == FERRULE_OP_ARGMAX
                            ? uint64_t{1} << attrs.dim
                            : encoder.attrs<FerruleReduceAttrs>().dim_mask;
  const struct {
    std::array<Address, 2> operands;
    Walk groups;
    Walk terms;
  } parameters{{encoder.read(x), encoder.write(y)},
               Walk(in_memory_order(dims_of({&x, &y}, ~mask))),
               Walk(in_memory_order(sorts ? dims_of({&x, &y}, mask) : dims_of({&x}, mask)))};
  if (parameters.terms.count > kMostSerialTerms) return false;
  const int64_t threads = ferrule_element_count(&y);
  encoder.dispatch(shaders::serial,
                   {.groups = ceil_div(threads, kThreads),
                    .constants = {encoder.op(), dtype_of(x), sorts && attrs.descending != 0},
                    .work = 4.0 * static_cast<double>(threads) * parameters.terms.count},
                   parameters);
  return true;
}

const Slots kSerialSlots({FERRULE_OP_ARGSORT, FERRULE_OP_SUM, FERRULE_OP_AMAX, FERRULE_OP_ARGMAX},
                         serial);

}  // namespace
}  // namespace vulkan
