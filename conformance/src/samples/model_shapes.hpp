#pragma once

#include <array>
#include <cstdint>

namespace ferrule::conformance {

/// Past 65,535, where grids and 16-bit counters end, and no multiple of a vector.
inline constexpr int64_t kManyLines = 65601;

struct ModelShape {
  /// Starts a case's label.
  const char* label;
  int64_t width;
  int64_t hidden;
  int64_t heads;
  int64_t key_heads;
  int64_t head_size;
  int64_t vocabulary;
  int64_t window = 0;
};

/// SmolLM2 135M, Llama 3.2 1B, Llama 3.1 8B, Gemma 3 1B and Apertus 8B, by their config.json.
inline constexpr std::array<ModelShape, 5> kModelShapes{
    {{"real_smollm2", 576, 1536, 9, 3, 64, 49152},
     {"real_llama_1b", 2048, 8192, 32, 8, 64, 128256},
     {"real_llama_8b", 4096, 14336, 32, 8, 128, 128256},
     {"real_gemma", 1152, 6912, 4, 1, 256, 262144, 512},
     {"real_apertus", 4096, 21504, 32, 8, 128, 131072}}};

}  // namespace ferrule::conformance
