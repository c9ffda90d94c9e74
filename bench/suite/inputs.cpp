#include "suite/inputs.hpp"

#include <cstring>
#include <random>

#include "ferrule/ops.hpp"

namespace ferrule::bench {
namespace {

/// Larger tensors repeat their rows, since drawing all of them would take longer than the timing.
constexpr int64_t kDrawnBytes = 256 << 10;

template <class T>
void store(std::byte* destination, T value) {
  std::memcpy(destination, &value, sizeof(value));
}

void draw_block(std::mt19937& generator, DType dtype, std::byte* block) {
  if (dtype == DType::f32) {
    return store(block, std::uniform_real_distribution<float>(-2, 2)(generator));
  }
  if (dtype == DType::i32) return store(block, static_cast<int32_t>(generator() % 10));
  if (dtype == DType::f16) {  // either sign, and an exponent from -3 to 0
    return store(block, static_cast<uint16_t>((generator() & 0x8fff) | 0x3000));
  }
  const int64_t bytes = block_bytes(dtype);
  for (int64_t index = 0; index < bytes; ++index) block[index] = std::byte(generator());
  // Any bytes are valid, except that the scales must be ordinary numbers.
  if (dtype == DType::bits || block_elements(dtype) == 1) return;
  const auto scale = static_cast<uint16_t>(0x1800 | (generator() & 0x3ff));  // 2^-9 to 2^-8, as f16
  store(dtype == DType::q6_k ? block + bytes - sizeof(scale) : block, scale);
  if (dtype == DType::q4_k) store(block + sizeof(scale), scale);
}

Tensor drawn(const Context& context, const Shape& shape, DType dtype) {
  const int64_t width = shape[shape.size() - 1];
  const int64_t rows = shape.element_count() / width;
  const int64_t row_bytes = byte_size({width}, dtype);
  const int64_t drawn_rows = std::clamp<int64_t>(kDrawnBytes / row_bytes, 1, rows);
  std::vector<std::byte> bytes(drawn_rows * row_bytes);
  std::mt19937 generator(rows + width);
  for (size_t offset = 0; offset < bytes.size(); offset += block_bytes(dtype)) {
    draw_block(generator, dtype, &bytes[offset]);
  }
  const Tensor matrix = context.zeros({rows, width}, dtype);
  for (const Tensor& piece : split(matrix, drawn_rows)) {
    piece.write_bytes(std::span(bytes).first(piece.byte_size()));
  }
  return reshape(matrix, shape);
}

}  // namespace

Tensor input(const Context& context, const Shape& shape, DType dtype) {
  return context.placeholder(shape, dtype, [=] { return drawn(context, shape, dtype); });
}

}  // namespace ferrule::bench
