// binary_adam_step: one pass updates the weights, and a second takes their signs and magnitudes.
#include "bits/packing.hpp"
#include "gemm/matrix.hpp"
#include "gemm/tiling.hpp"
#include "optim/adam.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

void update_weights(Encoder& encoder) {
  const FerruleTensor& weights = encoder.output(0);
  const FerruleTensor& moments = encoder.output(1);
  const FerruleTensor& dy = encoder.input(4);
  const FerruleTensor& x = encoder.input(5);
  const FerruleTensor& offsets = encoder.input(6);
  const TiledProduct gradient{.rows = weights.shape[0],
                              .columns = weights.shape[1],
                              .depth = x.shape[0],
                              .left_along_depth = false,
                              .right_along_depth = false};
  multiply_in_tiles(encoder, gradient, [&](Launch launch, const Tiling& tiling) {
    const Address first_moments = encoder.write(moments);
    const struct {
      Matrix dy, x, offsets;
      std::array<Matrix, 3> state;
      Tiling tiling;
      Adam adam;
    } parameters{matrix_of(dy, encoder.read(dy)),
                 matrix_of(x, encoder.read(x)),
                 matrix_of(offsets, encoder.read(offsets)),
                 {matrix_of(weights, encoder.write(weights)), matrix_of(moments, first_moments),
                  matrix_of(moments, first_moments + stride(moments, 0))},
                 tiling,
                 Adam(encoder, encoder.input(7))};
    launch.constants[0] = dtype_of(x);
    encoder.dispatch(shaders::binary_adam, launch, parameters);
  });
}

bool binary_adam_step(Encoder& encoder) {
  const FerruleTensor& weights = encoder.output(0);
  if (weights.shape[1] > 0) update_weights(encoder);
  pack_rows(encoder, weights, encoder.output(2), &encoder.output(3));
  return true;
}

const Slots kBinaryAdamSlots({FERRULE_OP_BINARY_ADAM_STEP}, binary_adam_step);

}  // namespace
}  // namespace vulkan
