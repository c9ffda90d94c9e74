// Ops that lay elements out anew. They are composed of views and moves, and so have no slot.
#include <cmath>

#include "ops/windows.hpp"

namespace ferrule {

using namespace detail;

namespace {

constexpr int64_t kMostIndices = std::numeric_limits<int32_t>::max();

template <class T>
Tensor progression(const Context& context, int64_t count, double start, double step) {
  std::vector<T> values(count);
  for (int64_t index = 0; index < count; ++index) {
    values[index] = static_cast<T>(start + static_cast<double>(index) * step);
  }
  return table(context, values);
}

/// The element of a line that stands at `place`, which may be outside it.
int64_t source_of(int64_t place, int64_t extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return std::clamp<int64_t>(place, 0, extent - 1);
  const int64_t period = mode == PadMode::wrap ? extent : 2 * (extent - 1);
  const int64_t phase = (place % period + period) % period;
  return phase < extent ? phase : period - phase;
}

Tensor extended(const Tensor& x, int64_t dim, int64_t before, int64_t after, PadMode mode) {
  const int64_t extent = x.shape(dim);
  if (extent == 0) refuse("pad: dimension {} of {} has no element to repeat", dim, x);
  std::vector<int32_t> sources(before + extent + after);
  for (int64_t index = 0; index < std::ssize(sources); ++index) {
    sources[index] = static_cast<int32_t>(source_of(index - before, extent, mode));
  }
  return index_select(x, table(x.context(), sources), dim);
}

}  // namespace

Tensor arange(const Context& context, double start, double stop, double step, DType dtype) {
  const double steps = std::ceil((stop - start) / step);
  if (!(steps >= 0 && steps <= kMostIndices) || !std::isfinite(step)) {
    refuse("arange: steps of {} do not lead from {} to {} in at most {}", step, start, stop,
           kMostIndices);
  }
  const auto count = static_cast<int64_t>(steps);
  if (is_float(dtype)) return cast(progression<float>(context, count, start, step), dtype);
  if (count != 0) {
    // Both ends must be values of the dtype, and the rest then are.
    composed("arange", [&] {
      for (const double index : {0.0, std::min(1.0, steps - 1), steps - 1}) {
        const TensorSpec spec{{}, dtype};
        infer({fill_op, {}, FerruleValueAttrs{.value = start + index * step}, &spec, &context});
      }
      return Tensor();
    });
  }
  if (dtype == DType::i64) return progression<int64_t>(context, count, start, step);
  return cast(progression<int32_t>(context, count, start, step), dtype);
}

Tensor stack(const std::vector<Tensor>& parts, int64_t dim) {
  if (parts.empty()) refuse("stack: it needs at least one tensor");
  dim = wrap_dim("stack", dim, parts[0], parts[0].rank() + 1);
  std::vector<Tensor> slices;
  slices.reserve(parts.size());
  for (const Tensor& part : parts) {
    if (spec_of(part) != spec_of(parts[0])) refuse("stack: {} and {} differ", parts[0], part);
    slices.push_back(unsqueeze(part, dim));
  }
  return concat(slices, dim);
}

Tensor tile(const Tensor& x, const Dims& counts) {
  Tensor y = x;
  while (y.rank() < counts.rank()) y = unsqueeze(y, 0);
  Shape shape = y.shape();
  const int added = y.rank() - counts.rank();
  for (int dim = y.rank(); dim-- > added;) {
    const int64_t count = counts[dim - added];
    if (count < 0) refuse("tile: the counts {} must not be negative", counts);
    if (count == 1) continue;
    const int64_t outer = Shape(std::span(shape.begin(), dim)).element_count();
    const int64_t inner = Shape(std::span(shape.begin() + dim, shape.end())).element_count();
    y = copy(broadcast(reshape(y, {outer, 1, inner}), {outer, count, inner}));
    shape[dim] = Shape{shape[dim], count}.element_count();
  }
  return reshape(&storage_of(y) == &storage_of(x) ? copy(y) : y, shape);
}

Tensor flip(const Tensor& x, const Dims& dims) {
  Tensor y = x;
  Dims flipped;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim("flip", given, x);
    if (std::ranges::count(flipped, dim) != 0)
      refuse("flip: dimension {} is in {} twice", dim, dims);
    flipped.push_back(dim);
    const int64_t extent = x.shape(dim);
    y = index_select(
        y, progression<int32_t>(x.context(), extent, static_cast<double>(extent - 1), -1), dim);
  }
  return dims.empty() ? copy(x) : y;
}

Tensor pad(const Tensor& x, const std::vector<int64_t>& amounts, const PadOptions& options) {
  if (x.dtype() != DType::bool_) require_plain("pad", x);
  if (amounts.size() % 2 != 0 || std::ssize(amounts) / 2 > x.rank()) {
    refuse("pad: it needs two amounts for each padded dimension of {}, but got {}", x,
           amounts.size());
  }
  Tensor y = x;
  Dims before;
  Dims after;
  for (int dim = 0; dim < x.rank(); ++dim) {
    const auto pair = 2 * static_cast<size_t>(x.rank() - 1 - dim);
    const Extents given = pair < amounts.size() ? Extents{amounts[pair], amounts[pair + 1]} : 0;
    const Dims ends = expand("pad", "each amount", given, 2, -kMostIndices);
    const int64_t start = std::max<int64_t>(-ends[0], 0);
    const int64_t stop = x.shape(dim) + std::min<int64_t>(ends[1], 0);
    if (start > stop) refuse("pad: {} crops more than all of dimension {} of {}", ends, dim, x);
    const bool repeats = options.mode != PadMode::constant && (ends[0] > 0 || ends[1] > 0);
    // PyTorch reflects a line before it crops it, but wraps it after.
    const bool crops_first = !repeats || options.mode == PadMode::wrap;
    if (crops_first && stop - start != x.shape(dim)) y = slice(y, dim, start, stop);
    const auto amount = [&](size_t end) {
      return crops_first ? std::max<int64_t>(ends[end], 0) : ends[end];
    };
    if (repeats) y = extended(y, dim, amount(0), amount(1), options.mode);
    before.push_back(repeats ? 0 : amount(0));
    after.push_back(repeats ? 0 : amount(1));
  }
  y = composed("pad", [&] { return padded(y, before, after, options.value); });
  return &storage_of(y) == &storage_of(x) ? copy(y) : y;
}

Tensor pad2d(const Tensor& x, const Extents& pad, double value) {
  if (x.rank() < 2) refuse("pad2d: it needs at least two dimensions, but got {}", x);
  const Dims amounts = expand("pad2d", "pad", pad, 4, -kMostIndices);
  return composed(
      "pad2d", [&] { return ferrule::pad(x, {amounts.begin(), amounts.end()}, {.value = value}); });
}

}  // namespace ferrule
