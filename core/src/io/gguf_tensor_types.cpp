#include <algorithm>
#include <array>

#include "io/gguf_header.hpp"

namespace ferrule::detail::gguf {

const TensorType* find_tensor_type(uint32_t number) {
  const auto native = [](uint32_t ggml_number, std::string_view name) {
    const DType dtype = parse_dtype(name);
    return TensorType{ggml_number, name, block_elements(dtype), block_bytes(dtype), dtype};
  };
  static const auto kTypes = std::to_array<TensorType>({
      native(0, "f32"),
      native(1, "f16"),
      native(2, "q4_0"),
      native(3, "q4_1"),
      native(6, "q5_0"),
      native(7, "q5_1"),
      native(8, "q8_0"),
      native(10, "q2_k"),
      native(11, "q3_k"),
      native(12, "q4_k"),
      native(13, "q5_k"),
      native(14, "q6_k"),
      native(16, "iq2_xxs"),
      native(17, "iq2_xs"),
      native(18, "iq3_xxs"),
      native(19, "iq1_s"),
      native(20, "iq4_nl"),
      native(21, "iq3_s"),
      native(22, "iq2_s"),
      native(23, "iq4_xs"),
      native(24, "i8"),
      native(26, "i32"),
      native(29, "iq1_m"),
      native(30, "bf16"),
      native(34, "tq1_0"),
      native(35, "tq2_0"),
      native(39, "mxfp4"),
      native(40, "nvfp4"),
      // Converted when read.
      {25, "i16", 1, 2},
      {27, "i64", 1, 8},
      {28, "f64", 1, 8},
      // Only listed.
      {9, "Q8_1", 32, 36},
      {15, "Q8_K", 256, 292},
      {41, "Q1_0", 128, 18},
  });
  const auto* found = std::ranges::find(kTypes, number, &TensorType::number);
  return found != kTypes.end() ? found : nullptr;
}

}  // namespace ferrule::detail::gguf
