// matmul, and linear on floats or bits.
#include <utility>

#include "common/walk.hpp"
#include "gemm/matvec.hpp"
#include "gemm/tiling.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

bool lies_along_depth(const FerruleTensor& factor) {
  const Matrix matrix = matrix_of(factor, 0);
  return factor.strides[factor.rank - 1] == 1 || matrix.row == 0 || matrix.column < matrix.row;
}

void multiply_few_rows(Encoder& encoder, const Factors& factors) {
  const Product product = factors.bind(encoder);
  const int64_t run = 16 / ferrule_block_bytes(factors.weight.dtype);
  const bool packed =
      is_packed(factors.x, product.x.data) && is_packed(factors.weight, product.weight.data, run);
  const uint32_t step_quads = packed ? run / 4 : 1;
  const auto steps = static_cast<uint32_t>(ceil_div(factors.depth(), 4 * step_quads));
  const struct {
    Product product;
    uint32_t lanes;
    uint32_t steps;
  } parameters{product, matvec_lanes(steps), steps};
  Launch launch = matvec_launch(factors, parameters.lanes);
  launch.constants[0] = dtype_of(factors.x);
  launch.constants[1] = dtype_of(factors.weight);
  launch.constants[2] = packed;
  launch.constants[3] = step_quads;
  encoder.dispatch(shaders::float_matvec, launch, parameters);
}

void multiply_many_rows(Encoder& encoder, const Factors& factors) {
  const Walk batches(
      merged(dims_of({&factors.x, &factors.weight, &factors.y}, leading_dims(factors.y, 2))));
  const TiledProduct tiled{.batches = batches.count,
                           .rows = factors.rows(),
                           .columns = factors.columns(),
                           .depth = factors.depth(),
                           .left_along_depth = lies_along_depth(factors.x),
                           .right_along_depth = lies_along_depth(factors.weight)};
  multiply_in_tiles(encoder, tiled, [&](Launch launch, const Tiling& tiling) {
    const struct {
      Product product;
      Tiling tiling;
      Walk batches;
    } parameters{factors.bind(encoder), tiling, batches};
    launch.constants[0] = dtype_of(factors.x);
    launch.constants[1] = dtype_of(factors.weight);
    launch.constants[2] = dtype_of(factors.y);
    launch.constants[3] = is_packed(factors.x, parameters.product.x.data);
    launch.constants[4] = factors.weight.dtype != FERRULE_BITS &&
                          is_packed(factors.weight, parameters.product.weight.data);
    encoder.dispatch(shaders::tiled_product, launch, parameters);
  });
}

void multiply_floats(Encoder& encoder, const Factors& factors) {
  if (suits_matvec(factors) && lies_along_depth(factors.weight)) {
    multiply_few_rows(encoder, factors);
  } else {
    multiply_many_rows(encoder, factors);
  }
}

/// A matrix of bits as one of 32-bit words. The padding of its rows is zeros, which add nothing.
FerruleTensor as_words(FerruleTensor bits) {
  bits.shape[1] = 2 * extent_in_blocks(bits, 1);
  bits.strides[0] = bits.shape[0] > 1 ? 2 * bits.strides[0] : 0;
  bits.strides[1] = 1;
  bits.dtype = FERRULE_I32;
  return bits;
}

FerruleTensor transposed(FerruleTensor tensor) {
  std::swap(tensor.shape[tensor.rank - 2], tensor.shape[tensor.rank - 1]);
  std::swap(tensor.strides[tensor.rank - 2], tensor.strides[tensor.rank - 1]);
  return tensor;
}

bool linear(Encoder& encoder) {
  Factors factors = factors_of_linear(encoder);
  if (is_float(factors.weight.dtype)) {
    multiply_floats(encoder, factors);
    return true;
  }
  if (factors.weight.dtype != FERRULE_BITS) return false;
  if (factors.x.dtype == FERRULE_BITS) {
    factors.x = as_words(factors.x);
    factors.weight = as_words(factors.weight);
  }
  multiply_many_rows(encoder, factors);
  return true;
}

bool matmul(Encoder& encoder) {
  if (!is_float(encoder.output().dtype)) return false;
  multiply_floats(encoder,
                  {encoder.input(0), transposed(encoder.input(1)), nullptr, encoder.output()});
  return true;
}

const Slots kLinearSlots({FERRULE_OP_LINEAR}, linear);
const Slots kMatmulSlots({FERRULE_OP_MATMUL}, matmul);

}  // namespace
}  // namespace vulkan
