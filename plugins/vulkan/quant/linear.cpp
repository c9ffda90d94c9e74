// linear on a block type.
#include "gemm/matvec.hpp"
#include "gemm/tiling.hpp"
#include "quant/blocks.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

struct RoundedRows {
  FerruleTensor levels;
  FerruleTensor scales;
};

RoundedRows round_rows(Encoder& encoder, const FerruleTensor& x) {
  const int64_t groups = x.shape[1] / kGroupElements;
  const RoundedRows rounded{encoder.scratch(FERRULE_I8, {x.shape[0], x.shape[1]}),
                            encoder.scratch(FERRULE_F32, {x.shape[0], groups, 2})};
  const struct {
    Matrix x;
    Address levels;
    Address scales;
    uint32_t rows;
    uint32_t groups;
  } parameters{matrix_of(x, encoder.read(x)), encoder.write(rounded.levels),
               encoder.write(rounded.scales), extent(x, 0), static_cast<uint32_t>(groups)};
  encoder.dispatch(shaders::round_rows,
                   {.groups = ceil_div(x.shape[0] * groups, kThreads),
                    .constants = {is_packed(x, parameters.x.data)}},
                   parameters);
  return rounded;
}

void multiply_rounded_rows(Encoder& encoder, Factors factors) {
  const RoundedRows rounded = round_rows(encoder, factors.x);
  factors.x = rounded.levels;
  const auto steps = static_cast<uint32_t>(factors.depth() / kPairElements);
  const Address codebook = codebook_of(encoder, factors.weight.dtype);
  const struct {
    Product product;
    Address x_scales;
    Address codebook;
    uint32_t lanes;
    uint32_t steps;
  } parameters{factors.bind(encoder), encoder.read(rounded.scales), codebook, matvec_lanes(steps),
               steps};
  Launch launch = matvec_launch(factors, parameters.lanes);
  specialize_for_blocks(launch, factors.weight, parameters.product.weight.data);
  encoder.dispatch(
      encoder.features().dot_products ? shaders::quantized_matvec_dot : shaders::quantized_matvec,
      launch, parameters);
}

void multiply_decoded_tiles(Encoder& encoder, const Factors& factors) {
  const Address codebook = codebook_of(encoder, factors.weight.dtype);
  const TiledProduct tiled{.rows = factors.rows(),
                           .columns = factors.columns(),
                           .depth = factors.depth(),
                           .right_is_quantized = true};
  multiply_in_tiles(encoder, tiled, [&](Launch launch, const Tiling& tiling) {
    const struct {
      Product product;
      Tiling tiling;
      Address codebook;
    } parameters{factors.bind(encoder), tiling, codebook};
    launch.constants[0] = is_packed(factors.x, parameters.product.x.data);
    specialize_for_blocks(launch, factors.weight, parameters.product.weight.data);
    encoder.dispatch(shaders::quantized_product, launch, parameters);
  });
}

/// With fewer rows, most of a tile would be wasted. It does not split the depth, so a very long one
/// would outlast a watchdog.
bool suits_cooperative_tiles(const Factors& factors, const Features& features) {
  return features.cooperative_matrices && factors.rows() > 16 && factors.depth() <= 1 << 16;
}

void multiply_cooperative_tiles(Encoder& encoder, const Factors& factors) {
  constexpr int64_t kTile = 64;
  const Address codebook = codebook_of(encoder, factors.weight.dtype);
  const struct {
    Product product;
    Address codebook;
  } parameters{factors.bind(encoder), codebook};
  const auto [m, n, k] = encoder.features().matrix_shape;
  Launch launch{.groups = ceil_div(factors.rows(), kTile) * ceil_div(factors.columns(), kTile),
                .threads = 4 * encoder.features().subgroup_size,
                .full_subgroups = true,
                .constants = {is_packed(factors.x, parameters.product.x.data), m, n, k},
                .work = factors.work()};
  specialize_for_blocks(launch, factors.weight, parameters.product.weight.data);
  encoder.dispatch(shaders::quantized_cooperative, launch, parameters);
}

bool quantized_linear(Encoder& encoder) {
  const Factors factors = factors_of_linear(encoder);
  if (!is_quantized(factors.weight.dtype)) return false;
  if (suits_matvec(factors)) {
    multiply_rounded_rows(encoder, factors);
  } else if (suits_cooperative_tiles(factors, encoder.features())) {
    multiply_cooperative_tiles(encoder, factors);
  } else {
    multiply_decoded_tiles(encoder, factors);
  }
  return true;
}

const Slots kQuantizedLinearSlots({FERRULE_OP_LINEAR}, quantized_linear);

}  // namespace
}  // namespace vulkan
