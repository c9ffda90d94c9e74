// The kinds of work that the suite times, each at any size. Their names lack the group.
#pragma once

#include "suite/cases.hpp"

namespace ferrule::bench {

/// x [m, k] times weight [n, k].
struct Product {
  int64_t m, k, n;
  DType weight = DType::f32;
  DType x = DType::f32;
};
Case linear_case(const Product& product);
/// Takes turns among so many weights that each comes from memory, as a language model's do.
Case uncached_linear_case(const Product& product);

/// Square images and kernels, padded by half the kernel.
struct Convolution {
  int64_t channels, side, filters, kernel, stride;
};
enum class Pass { forward, input_grad, weight_grad };
Case conv_case(Pass pass, int64_t batch, const Convolution& layer);

/// In rows of 1000 elements.
struct Elements {
  const char* name;
  int64_t rows;
};
/// A case for each of the ten elementwise ops and reductions.
std::vector<Case> elementwise_cases(const Elements& elements);

/// Causal, with 32 query heads of 128 on an f16 cache of 8 heads.
Case attention_case(int64_t queries, int64_t keys);
/// The training step of examples/cnn.hpp.
Case cnn_step_case(int64_t batch);

}  // namespace ferrule::bench
