// pack_bits and unpack_bits, on rows of consecutive elements.
#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::pack_bits {
namespace {

constexpr int64_t kWordBits = 64;
/// The most elements that are converted at once, by way of the stack.
constexpr int64_t kPieceElements = 32 * kWordBits;

bool supports_rows(const FerruleContext& /*context*/, const FerruleCall& call,
                   uint64_t& /*workspace_bytes*/) {
  const FerruleTensor& plain = call.op == FERRULE_OP_PACK_BITS ? call.inputs[0] : call.outputs[0];
  return is_plain(plain.dtype) &&
         (plain.shape[plain.rank - 1] <= 1 || plain.strides[plain.rank - 1] == 1);
}

char* row_start(const FerruleTensor& tensor, int64_t row) {
  int64_t blocks = 0;
  for (int dim = tensor.rank - 2; dim > 0; --dim) {
    blocks += row % tensor.shape[dim] * tensor.strides[dim];
    row /= tensor.shape[dim];
  }
  return data_of<char>(tensor) +
         (blocks + row * tensor.strides[0]) * ferrule_block_bytes(tensor.dtype);
}

/// Calls `convert(elements, words, count)` for each piece of each row.
template <class Convert>
void for_each_piece(const FerruleContext& context, const FerruleTensor& plain,
                    const FerruleTensor& bits, const Convert& convert) {
  const int64_t elements = ferrule_element_count(&plain);
  if (elements == 0) return;
  const int64_t width = plain.shape[plain.rank - 1];
  const int64_t row_pieces = divide_up(width, kPieceElements);
  const int64_t grain = divide_up(kCheapGrain, std::min(width, kPieceElements));
  parallel_ranges(context, elements / width * row_pieces, grain, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t row = piece / row_pieces;
      const int64_t first = piece % row_pieces * kPieceElements;
      convert(row_start(plain, row) + first * ferrule_block_bytes(plain.dtype),
              reinterpret_cast<uint64_t*>(row_start(bits, row)) + first / kWordBits,
              std::min(kPieceElements, width - first));
    }
  });
}

template <class T>
HWY_INLINE uint64_t positive_bits(const T* elements) {
  const hn::ScalableTag<T> tag;
  uint64_t word = 0;
#pragma GCC unroll 8
  for (int64_t first = 0; first < kWordBits; first += kLanes) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(tag, hn::Gt(hn::LoadU(tag, elements + first), hn::Zero(tag)), bytes);
    uint16_t lanes = 0;
    std::memcpy(&lanes, bytes, sizeof(lanes));
    word |= uint64_t{lanes} << first;
  }
  return word;
}

template <class T>
void pack_piece(const void* source, uint64_t* words, int64_t count) {
  const auto* elements = static_cast<const T*>(source);
  for (; count >= kWordBits; count -= kWordBits, elements += kWordBits) {
    *words++ = positive_bits(elements);
  }
  if (count == 0) return;
  T padded[kWordBits] = {};
  std::copy_n(elements, count, padded);
  *words = positive_bits(padded);
}

FerruleStatus run_pack_bits(const FerruleContext& context, const FerruleCall& call) {
  const FerruleTensor& x = call.inputs[0];
  const auto pack = is_float(x.dtype) ? pack_piece<float> : pack_piece<int32_t>;
  const Conversion::Function widen = context.kernels.conversions[x.dtype].widen;
  for_each_piece(context, x, call.outputs[0], [&](char* elements, uint64_t* words, int64_t count) {
    if (widen == nullptr) return pack(elements, words, count);
    HWY_ALIGN char widened[kPieceElements * sizeof(float)];
    widen(elements, widened, count);
    pack(widened, words, count);
  });
  return FERRULE_OK;
}

void unpack_piece(const uint64_t* words, float zero, float one, float* elements, int64_t count) {
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    const auto first = static_cast<uint64_t>(at.index);
    const uint64_t lanes = words[first / kWordBits] >> (first % kWordBits);
    const auto is_set = hn::LoadMaskBits(FloatTag(), reinterpret_cast<const uint8_t*>(&lanes));
    at.store(hn::IfThenElse(is_set, splat(one), splat(zero)), elements);
  });
}

FerruleStatus run_unpack_bits(const FerruleContext& context, const FerruleCall& call) {
  const FerruleTensor& y = call.outputs[0];
  const auto zero = static_cast<float>(attrs_of<FerruleUnpackAttrs>(call).zero);
  const auto one = static_cast<float>(attrs_of<FerruleUnpackAttrs>(call).one);
  const Conversion::Function narrow = context.kernels.conversions[y.dtype].narrow;
  for_each_piece(context, y, call.inputs[0], [&](void* elements, uint64_t* words, int64_t count) {
    HWY_ALIGN float wide[kPieceElements];
    unpack_piece(words, zero, one, narrow != nullptr ? wide : static_cast<float*>(elements), count);
    if (narrow != nullptr) narrow(wide, elements, count);
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_PACK_BITS] = {supports_rows, run_pack_bits};
  kernels[FERRULE_OP_UNPACK_BITS] = {supports_rows, run_unpack_bits};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::pack_bits
HWY_AFTER_NAMESPACE();
