// Reductions, as passes of fold.comp.
#include <utility>

#include "elementwise/map.hpp"
#include "reduce/teams.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

constexpr int64_t kPartialBytes = 8;

struct FoldParameters {
  std::array<Address, 2> operands;
  Walk results;
  Walk terms;
  uint32_t width;
  uint32_t chunk_terms;
  uint32_t chunks;
  uint32_t reads_partials;
  float total_terms;
};

/// Short chunks spread a few results over the device, and long ones save many results a pass.
int64_t terms_per_thread(int64_t threads) { return threads < (1 << 14) ? 32 : 1024; }

void fold(Encoder& encoder, const FerruleTensor& x, uint64_t mask, const FerruleTensor& y) {
  Dims results = in_memory_order(dims_of({&x, &y}, ~mask));
  Dims terms = in_memory_order(dims_of({&x}, mask));
  const int64_t result_count = Walk(results).count;
  const auto total_terms = static_cast<float>(Walk(terms).count);
  FerruleTensor source = x;
  for (bool reads_partials = false;; reads_partials = true) {
    const int64_t count = Walk(terms).count;
    const uint32_t width = team_width(count, terms.empty() ? 0 : terms[0].strides[0], results);
    const int64_t chunk_terms = width * terms_per_thread(result_count * width);
    const int64_t chunks = std::max<int64_t>(ceil_div(count, chunk_terms), 1);
    const FerruleTensor target =
        chunks == 1 ? y : encoder.scratch(FERRULE_I32, {chunks, result_count, 2});
    encoder.dispatch(shaders::fold,
                     {.groups = ceil_div(result_count * chunks * width, kThreads),
                      .constants = {encoder.op(), dtype_of(x), dtype_of(y)},
                      .work = 4.0 * static_cast<double>(result_count * count)},
                     FoldParameters{{encoder.read(source), encoder.write(target)},
                                    Walk(results),
                                    Walk(terms),
                                    width,
                                    static_cast<uint32_t>(chunk_terms),
                                    static_cast<uint32_t>(chunks),
                                    reads_partials,
                                    total_terms});
    if (chunks == 1) return;

    source = target;
    Stride step = kPartialBytes;
    for (Dim& dim : results) dim.strides[0] = std::exchange(step, step * dim.extent);
    terms = {{chunks, {step}}};
  }
}

bool reduce(Encoder& encoder) {
  if (!is_plain(encoder.input().dtype)) return false;
  const uint64_t mask = encoder.op() == FERRULE_OP_ARGMAX
                            ? uint64_t{1} << encoder.attrs<FerruleDimAttrs>().dim
                            : encoder.attrs<FerruleReduceAttrs>().dim_mask;
  fold(encoder, encoder.input(), mask, encoder.output());
  return true;
}

bool binarize(Encoder& encoder) {
  const FerruleTensor& x = encoder.input();
  if (!is_float(x.dtype)) return false;
  FerruleTensor scale = encoder.scratch(FERRULE_F32, {});
  fold(encoder, x, ~uint64_t{0}, scale);
  scale.rank = x.rank;
  std::ranges::copy(x.shape, scale.shape);
  map(encoder, FERRULE_OP_BINARIZE, encoder.output(), std::array{x, scale});
  return true;
}

const Slots kReduceSlots({FERRULE_OP_SUM, FERRULE_OP_MEAN, FERRULE_OP_AMAX, FERRULE_OP_ARGMAX},
                         reduce);
const Slots kBinarizeSlots({FERRULE_OP_BINARIZE}, binarize);

}  // namespace
}  // namespace vulkan
