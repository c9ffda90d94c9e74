#include "quant/blocks.hpp"

#include "codebooks.hpp"

namespace vulkan {
namespace {

/// Each entry as its levels, a signed byte each.
template <size_t kWidth, size_t kLevels, size_t kEntries>
constexpr auto expanded(const codebooks::Codebook<kWidth, kLevels, kEntries>& codebook,
                        int scale = 1, int shift = 0) {
  std::array<int8_t, kWidth * kEntries> bytes{};
  for (size_t entry = 0; entry < kEntries; ++entry) {
    size_t digits = codebook.entries[entry];
    for (size_t i = 0; i < kWidth; ++i, digits /= kLevels) {
      bytes[entry * kWidth + i] =
          static_cast<int8_t>(codebook.levels[digits % kLevels] * scale + shift);
    }
  }
  return bytes;
}

/// The layout of levels.glsl.
constexpr auto for_both_nibbles(const std::array<int8_t, 16>& levels) {
  std::array<int8_t, 4 * 256> bytes{};
  for (size_t byte = 0; byte < 256; ++byte) {
    bytes[4 * byte] = levels[byte % 16];
    bytes[4 * byte + 2] = levels[byte / 16];
  }
  return bytes;
}

constexpr auto kIq4Table =
    for_both_nibbles({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
/// The 4-bit floats E2M1, in halves.
constexpr auto kFp4Table =
    for_both_nibbles({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
constexpr auto kIq3STable = expanded(codebooks::kIq3S);
constexpr auto kIq3XxsTable = expanded(codebooks::kIq3Xxs);
constexpr auto kIq2STable = expanded(codebooks::kIq2S);
constexpr auto kIq2XsTable = expanded(codebooks::kIq2Xs);
constexpr auto kIq2XxsTable = expanded(codebooks::kIq2Xxs);
constexpr auto kIq1Table = expanded(codebooks::kIq1, 8, 8);

std::span<const int8_t> table_of(int32_t dtype) {
  switch (dtype) {
    case FERRULE_IQ4_NL:
    case FERRULE_IQ4_XS:
      return kIq4Table;
    case FERRULE_MXFP4:
    case FERRULE_NVFP4:
      return kFp4Table;
    case FERRULE_IQ3_S:
      return kIq3STable;
    case FERRULE_IQ3_XXS:
      return kIq3XxsTable;
    case FERRULE_IQ2_S:
      return kIq2STable;
    case FERRULE_IQ2_XS:
      return kIq2XsTable;
    case FERRULE_IQ2_XXS:
      return kIq2XxsTable;
    case FERRULE_IQ1_M:
    case FERRULE_IQ1_S:
      return kIq1Table;
    default:
      return {};
  }
}

}  // namespace

void specialize_for_blocks(Launch& launch, const FerruleTensor& blocks, Address address) {
  // Strides are whole blocks, so they keep what the first block and the size have in common.
  const auto bytes = static_cast<uint32_t>(ferrule_block_bytes(blocks.dtype));
  const uint64_t offsets = address | bytes;
  launch.constants[12] = static_cast<uint32_t>(blocks.dtype);
  launch.constants[13] = bytes;
  launch.constants[14] = ferrule_block_elements(blocks.dtype) / kPairElements;
  launch.constants[15] = offsets % 16 == 0 ? 16 : offsets % 4 == 0 ? 4 : offsets % 2 == 0 ? 2 : 1;
}

Address codebook_of(Encoder& encoder, int32_t dtype) {
  const std::span<const int8_t> table = table_of(dtype);
  return table.empty() ? 0 : encoder.table(std::as_bytes(table));
}

}  // namespace vulkan
