// cast from a GGUF block type. Here each lane of a panel takes one block of the same row.
#include <cstring>

#include "gemm/kernels.hpp"
#include "quant/kernels.hpp"
#include "quant/quant.hpp"
#include "runtime/index_space.hpp"

namespace ferrule::highway::quant {
namespace {

enum Operand { kSource, kDestination, kOperandCount };

/// Stores consecutive floats as `dtype`, `stride` elements apart. It may overwrite `scratch`.
void store_floats(const FerruleContext& context, const float* values, int64_t count, int32_t dtype,
                  char* to, int64_t stride, void* scratch) {
  const int64_t bytes = ferrule_block_bytes(dtype);
  const auto* from = reinterpret_cast<const char*>(values);
  if (dtype != FERRULE_F32) {
    context.kernels.conversions[dtype].narrow(values, scratch, count);
    from = static_cast<const char*>(scratch);
  }
  if (stride == 1) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * stride * bytes, from + i * bytes, bytes);
}

/// Writes the blocks to values [blocks, elements].
void expand_to_floats(Expander expand, const Block& from, int64_t blocks, int64_t elements,
                      float* values) {
  Expanded expanded;
  for (int64_t block = 0; block < blocks; ++block) {
    expand(reinterpret_cast<const uint8_t*>(from.from(block, 0).data), expanded.quants.data(),
           expanded.scales.data());
    for (int64_t first = 0; first < elements; first += Expanded::kGroup) {
      // Copies cannot alias `values`, so the compiler vectorizes the loop.
      const float scale = expanded.scales[first / Expanded::kGroup];
      std::array<uint8_t, Expanded::kGroup> quants;
      std::memcpy(quants.data(), &expanded.quants[first], quants.size());
      for (const uint8_t quant : quants) {
        *values++ = scale * static_cast<float>(quant - Expanded::kZero);
      }
    }
  }
}

}  // namespace

bool supports_cast(const FerruleCall& call) {
  return call.inputs[0].layout == 0 && call.inputs[0].rank > 0 && is_float(call.outputs[0].dtype);
}

FerruleStatus run_cast(const FerruleContext& context, const FerruleCall& call) {
  // Both sides are walked in whole blocks.
  FerruleTensor source = call.inputs[0];
  FerruleTensor destination = call.outputs[0];
  const int last = source.rank - 1;
  const int64_t elements = ferrule_block_elements(source.dtype);
  const int64_t block_bytes = ferrule_block_bytes(source.dtype);
  const int64_t element_stride = destination.strides[last];
  source.shape[last] /= elements;
  destination.strides[last] *= elements;
  const FerruleTensor* operands[] = {&source, &destination};
  const IndexSpace space(operands, kOperandCount, kDestination);

  const int64_t lanes = kernels_for(context).lanes;
  const Format& format = kernels_for(context).format(source.dtype);
  const Expander expand = expander_for(source.dtype);
  const gemm::Kernels& matrices = gemm::kernels_for(context);
  const auto cast_blocks = [&](const BlockCursor& cursor) {
    const Block from = cursor.block(kSource);
    const Block to = cursor.block(kDestination);
    const int64_t count = cursor.shape().columns;
    std::array<float, kChunk * kMaxLanes> by_element;
    std::array<float, kChunk * kMaxLanes> by_block;
    if (expand != nullptr) {
      expand_to_floats(expand, from, count, elements, by_block.data());
    } else {
      Panel panel;
      unpack_rows(format, lanes,
                  {from.data, count, from.column_stride, 1, block_bytes, block_bytes},
                  reinterpret_cast<uintptr_t>(from.data) + lanes * from.column_stride, panel);
      format.dequantize(panel, by_element.data());
      matrices.transpose(by_element.data(), lanes, elements, count, by_block.data(), elements);
    }
    for (int64_t block = 0; block < count; ++block) {
      store_floats(context, &by_block[block * elements], elements, destination.dtype,
                   to.from(block, 0).data, element_stride, by_element.data());
    }
  };
  parallel_blocks(context, space, {lanes, 1}, kCheapGrain / elements, cast_blocks);
  return FERRULE_OK;
}

}  // namespace ferrule::highway::quant
