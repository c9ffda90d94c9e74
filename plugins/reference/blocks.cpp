#include "blocks.hpp"

#include <algorithm>
#include <cstring>

#include "blocks/grids.hpp"
#include "blocks/levels.hpp"
#include "blocks/ternary.hpp"
#include "blocks/uniform.hpp"

namespace reference {
namespace {

template <typename Block>
void decode_blocks(const Line& row, float* values) {
  const int64_t block_elements = ferrule_block_elements(row.dtype);
  for (int64_t i = 0; i < row.size / block_elements; ++i) {
    Block block{};
    std::memcpy(&block, row.address(i), sizeof block);
    block.decode(values + i * block_elements);
  }
}

void decode_floats(const Line& line, float* values) {
  for (int64_t i = 0; i < line.size; ++i) values[i] = static_cast<float>(line.read(i));
}

using Decoder = void (*)(const Line& line, float* values);

Decoder decoder_for(int32_t dtype) {
  switch (dtype) {
    case FERRULE_Q4_0:
      return decode_blocks<BlockQ40>;
    case FERRULE_Q4_1:
      return decode_blocks<BlockQ41>;
    case FERRULE_Q5_0:
      return decode_blocks<BlockQ50>;
    case FERRULE_Q5_1:
      return decode_blocks<BlockQ51>;
    case FERRULE_Q8_0:
      return decode_blocks<BlockQ80>;
    case FERRULE_IQ4_NL:
      return decode_blocks<BlockIq4Nl>;
    case FERRULE_Q2_K:
      return decode_blocks<BlockQ2K>;
    case FERRULE_Q3_K:
      return decode_blocks<BlockQ3K>;
    case FERRULE_Q4_K:
      return decode_blocks<BlockQ4K>;
    case FERRULE_Q5_K:
      return decode_blocks<BlockQ5K>;
    case FERRULE_Q6_K:
      return decode_blocks<BlockQ6K>;
    case FERRULE_IQ4_XS:
      return decode_blocks<BlockIq4Xs>;
    case FERRULE_IQ3_S:
      return decode_blocks<BlockIq3S>;
    case FERRULE_IQ3_XXS:
      return decode_blocks<BlockIq3Xxs>;
    case FERRULE_IQ2_S:
      return decode_blocks<BlockIq2S>;
    case FERRULE_IQ2_XS:
      return decode_blocks<BlockIq2Xs>;
    case FERRULE_IQ2_XXS:
      return decode_blocks<BlockIq2Xxs>;
    case FERRULE_IQ1_M:
      return decode_blocks<BlockIq1M>;
    case FERRULE_IQ1_S:
      return decode_blocks<BlockIq1S>;
    case FERRULE_TQ2_0:
      return decode_blocks<BlockTq20>;
    case FERRULE_TQ1_0:
      return decode_blocks<BlockTq10>;
    case FERRULE_MXFP4:
      return decode_blocks<BlockMxfp4>;
    case FERRULE_NVFP4:
      return decode_blocks<BlockNvfp4>;
    default:
      return decode_floats;
  }
}

}  // namespace

void decode_bits(const Line& row, float zero, float one, std::vector<float>& values) {
  values.resize(row.size);
  for (int64_t i = 0; i < row.size; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, row.address(i / 64), sizeof(word));
    values[i] = ((word >> (i % 64)) & 1) != 0 ? one : zero;
  }
}

void encode_bits(const Line& x, const Line& bits) {
  for (int64_t first = 0; first < x.size; first += 64) {
    uint64_t word = 0;
    for (int64_t i = first; i < std::min(first + 64, x.size); ++i) {
      if (x.read(i) > 0) word |= uint64_t{1} << (i - first);
    }
    std::memcpy(bits.address(first / 64), &word, sizeof(word));
  }
}

void decode_line(const Line& line, std::vector<float>& values) {
  values.resize(line.size);
  decoder_for(line.dtype)(line, values.data());
}

}  // namespace reference
