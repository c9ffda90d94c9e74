// Ops that move bytes without reading them as numbers.
#include <algorithm>
#include <bit>

#include "common/walk.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

struct MoveParameters {
  std::array<Address, 3> operands;
  Stride step;
  Walk walk;
  uint32_t extent;
};

/// Divides the innermost run of bytes into the widest units that every address allows.
uint32_t take_unit(Dims& dims, uint64_t offsets) {
  constexpr std::array<Stride, kWalkOperands> kRun{1, 1};
  if (dims.empty() || dims[0].strides != kRun) return 1;
  offsets |= static_cast<uint64_t>(dims[0].extent);
  for (const Dim& dim : std::span(dims).subspan(1)) offsets |= dim.strides[0] | dim.strides[1];
  const uint32_t unit = offsets % 16 == 0 ? 16 : 1U << std::countr_zero(offsets | 4);
  dims[0] = {dims[0].extent / unit, {unit, unit}};
  dims = merged(dims);
  return unit;
}

/// Whether a thread for each unit can be counted, at the dtype's least alignment.
bool has_few_units(const FerruleTensor& y) {
#define ALIGNMENT(name, NAME, elements, bytes, alignment) alignment,
  constexpr std::array kAlignments{FERRULE_DTYPES(ALIGNMENT)};
#undef ALIGNMENT
  int64_t units = ferrule_block_bytes(y.dtype) / std::min(kAlignments[y.dtype], 4);
  for (int dim = 0; dim < y.rank; ++dim) units *= extent_in_blocks(y, dim);
  return units < kMaxBlocks;
}

/// `index`, if there is one, has y's rank and picks along `dim` of x.
bool move(Encoder& encoder, const FerruleTensor* index, int dim) {
  const FerruleTensor& x = encoder.input();
  const FerruleTensor& y = encoder.output();
  if (!has_few_units(y)) return false;
  FerruleTensor start = x;
  if (index != nullptr) start.strides[dim] = 0;
  Dims dims = index != nullptr ? dims_of({&y, &start, index}) : dims_of({&y, &x});
  dims.push_back({ferrule_block_bytes(y.dtype), {1, 1}});
  dims = in_memory_order(dims);

  const Address target = encoder.write(y);
  const Address source = encoder.read(x);
  const Stride step = index != nullptr ? stride(x, dim) : 0;
  const uint32_t unit = take_unit(dims, target | source | step);
  const MoveParameters parameters{{target, source, index != nullptr ? encoder.read(*index) : 0},
                                  step,
                                  Walk(dims),
                                  index != nullptr ? extent(x, dim) : 0};
  encoder.dispatch(
      shaders::move,
      {.groups = ceil_div(parameters.walk.count, kThreads), .constants = {unit, index != nullptr}},
      parameters);
  return true;
}

bool copy(Encoder& encoder) { return move(encoder, nullptr, 0); }

bool gather(Encoder& encoder) {
  return move(encoder, &encoder.input(1), static_cast<int>(encoder.attrs<FerruleDimAttrs>().dim));
}

bool index_select(Encoder& encoder) {
  const auto dim = static_cast<int>(encoder.attrs<FerruleDimAttrs>().dim);
  const FerruleTensor& list = encoder.input(1);
  if (ferrule_element_count(&encoder.output()) == 0) {
    const MoveParameters check{{0, 0, encoder.read(list)},
                               0,
                               Walk(Dims{Dim{list.shape[0], {0, 0, stride(list, 0)}}}),
                               extent(encoder.input(), dim)};
    encoder.dispatch(shaders::move,
                     {.groups = ceil_div(list.shape[0], kThreads), .constants = {0, 1}}, check);
    return true;
  }
  FerruleTensor index = list;
  index.rank = encoder.output().rank;
  std::ranges::fill(index.shape, 1);
  index.shape[dim] = list.shape[0];
  index.strides[dim] = list.strides[0];
  return move(encoder, &index, dim);
}

const Slots kCopySlots({FERRULE_OP_COPY}, copy);
const Slots kGatherSlots({FERRULE_OP_GATHER}, gather);
const Slots kIndexSelectSlots({FERRULE_OP_INDEX_SELECT}, index_select);

}  // namespace
}  // namespace vulkan
