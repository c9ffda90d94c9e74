#include <bit>

#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kSortFields{FERRULE_FIELD(FerruleSortAttrs, dim),
                                 FERRULE_FIELD(FerruleSortAttrs, descending)};
/// Leaves an i32 room for the ranks of the decomposition.
constexpr int64_t kLongestSortedLine = int64_t{1} << 29;

/// Lines along the last dimension, of a power of two. Equal keys go by their i32 ranks.
struct Keyed {
  Tensor keys;
  Tensor ranks;
};

/// NaN becomes infinity, with a rank that puts it beyond the real ones. The padding ends up last.
/// A rank's remainder by `width` is its element's position.
Keyed keyed_lines(const Tensor& x, int64_t width, bool descending) {
  const int64_t length = x.shape(-1);
  Keyed lines{widened(x), broadcast(arange(x.context(), static_cast<double>(width),
                                           static_cast<double>(width + length), 1, DType::i32),
                                    x.shape())};
  if (is_float(x.dtype())) {
    const Tensor is_nan = isnan(x);
    lines = {where(is_nan, kInfinity, lines.keys),
             where(is_nan, lines.ranks + (descending ? -width : width), lines.ranks)};
  }
  Shape spare = x.shape();
  spare[spare.size() - 1] = width - length;
  const Tensor last = (descending ? amin : amax)(lines.keys, {-1}, true);
  return {concat({lines.keys, broadcast(last, spare)}, -1),
          pad(lines.ranks, {0, width - length}, {.value = static_cast<double>(3 * width)})};
}

/// Batcher's bitonic network, whose comparisons do not depend on the values.
Tensor bitonic_argsort(const OpCall& call, const TensorSpec& result) {
  const auto attrs = call.attrs.as<FerruleSortAttrs>();
  const Context& context = call.context();
  const int64_t length = result.shape[attrs.dim];
  if (length == 1 || result.shape.element_count() == 0) return filled(context, result, 0);
  const auto width = static_cast<int32_t>(std::bit_ceil(static_cast<uint64_t>(length)));
  const bool descending = attrs.descending != 0;
  auto [keys, ranks] = keyed_lines(transpose(call.inputs[0], attrs.dim, -1), width, descending);

  std::vector<int32_t> partners(width);
  std::vector<uint8_t> keeps_earlier(width);
  for (int32_t run = 2; run <= width; run *= 2) {
    for (int32_t gap = run / 2; gap > 0; gap /= 2) {
      for (int32_t place = 0; place < width; ++place) {
        partners[place] = place ^ gap;
        keeps_earlier[place] = ((place & gap) == 0) == ((place & run) == 0) ? 1 : 0;
      }
      const Tensor partner = table(context, partners);
      const Keyed other{index_select(keys, partner, -1), index_select(ranks, partner, -1)};
      const Tensor is_earlier = where(eq(keys, other.keys), less(ranks, other.ranks),
                                      (descending ? greater : less)(keys, other.keys));
      const Tensor stays = eq(numeric(is_earlier), table(context, keeps_earlier));
      keys = where(stays, keys, other.keys);
      ranks = where(stays, ranks, other.ranks);
    }
  }
  ranks = slice(ranks, -1, 0, length);
  return contiguous(transpose(ranks - ranks / width * width, attrs.dim, -1));
}

}  // namespace

constexpr OpDefinition argsort_op{
    .name = "argsort",
    .slot = FERRULE_OP_ARGSORT,
    .attributes = kSortFields,
    .infer =
        [](const OpCall& call) {
          const Shape shape = like_plain_input(call).shape;
          if (shape[checked_dim(call)] >= kLongestSortedLine) {
            refuse("argsort: the lines of {} must be shorter than {}", call.inputs[0],
                   kLongestSortedLine);
          }
          return TensorSpec{shape, DType::i32};
        },
    .compose = bitonic_argsort,
};

}  // namespace detail

using namespace detail;

Tensor argsort(const Tensor& x, int64_t dim, bool descending) {
  if (x.rank() == 0) return reshape(argsort(reshape(x, {1}), dim), {});
  return run(
      argsort_op, {numeric(x)},
      FerruleSortAttrs{.dim = wrap_dim("argsort", dim, x), .descending = descending ? 1 : 0});
}

Sorted sort(const Tensor& x, int64_t dim, bool descending) {
  const Tensor indices = composed("sort", [&] { return argsort(x, dim, descending); });
  return {gather(x, indices, dim), indices};
}

Sorted topk(const Tensor& x, int64_t k, int64_t dim, bool largest) {
  const int64_t extent = x.shape(wrap_dim("topk", dim, x));
  if (k < 0 || k > extent)
    refuse("topk: k is {}, but dimension {} of {} has {}", k, dim, x, extent);
  const Tensor indices = contiguous(slice(argsort(x, dim, largest), dim, 0, k));
  return {gather(x, indices, dim), indices};
}

Tensor nonzero(const Tensor& x) {
  const std::vector<uint8_t> flags = numeric(cast(x, DType::bool_)).to_vector<uint8_t>();
  const Dims strides = contiguous_strides(spec_of(x));
  std::vector<int32_t> positions;
  int64_t count = 0;
  for (int64_t index = 0; index < std::ssize(flags); ++index) {
    if (flags[index] == 0) continue;
    ++count;
    for (int dim = 0; dim < x.rank(); ++dim) {
      positions.push_back(static_cast<int32_t>(index / strides[dim] % x.shape()[dim]));
    }
  }
  return reshape(table(x.context(), positions), {count, x.rank()});
}

}  // namespace ferrule
