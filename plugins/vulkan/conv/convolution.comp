#version 460
// conv2d, locally_connected2d and their gradients as tiled products, whose factors are gathered as
// they are fetched. A site is (sample, y, x) of the result's image, or of dy for a weight's
// gradient. A tap is (channel, y, x) of the kernel.
//
//                  rows              columns   depth
//   forward        output channels   sites     taps of the input channels
//   input grad     input channels    sites     taps of the output channels
//   weight grad    output channels   taps      sites
//
// A convolution's batches are its groups. A locally connected op's are the places in the image, so
// its sites are the samples alone.
#include "glsl/kernel.glsl"
#include "conv/images.glsl"
#include "gemm/matrix.glsl"
#include "gemm/tiling.glsl"

const uint kForward = 0;
const uint kInputGrad = 1;
const uint kWeightGrad = 2;

layout(constant_id = 0) const uint kDtype = 0;
layout(constant_id = 1) const uint kPass = 0;
layout(constant_id = 2) const bool kIsLocal = false;

PARAMETERS {
  Images x;  // or dx
  Images y;  // or dy
  Images weight;  // [outputs, inputs, y, x], or its gradient
  Images bias;
  Tiling tiling;
  Digits sites;
  Digits taps;
  Digits strides;
  uvec2 weight_place_strides;
  uvec2 x_size;
  uvec2 y_size;
  uvec2 padding;
  uvec2 dilation;
  uint group_inputs;
  uint group_outputs;
  bool has_bias;
};

#include "gemm/tiles.glsl"

uint first_input;
uint first_output;
uvec2 place;

void select_batch(uint batch) {
  first_input = kIsLocal ? 0 : batch * group_inputs;
  first_output = kIsLocal ? 0 : batch * group_outputs;
  place = digits_of(batch, sites).yz;
}

uvec3 site_of(uint index) { return kIsLocal ? uvec3(index, place) : digits_of(index, sites); }

Address weight_at(uvec2 y_place, uint output_channel, uvec3 tap) {
  const uvec2 offsets = kIsLocal ? y_place * weight_place_strides : uvec2(0);
  return at(element_of(weight, uvec4(first_output + output_channel, tap), kDtype),
            offsets.x + offsets.y, size_of(kDtype));
}

Address y_at(uvec3 site, uint channel) {
  return element_of(y, uvec4(site.x, first_output + channel, site.yz), kDtype);
}

Address x_at(uvec3 site, uint channel) {
  return element_of(x, uvec4(site.x, first_input + channel, site.yz), kDtype);
}

uint load_if(bool exists, Address address) {
  return exists ? widen(load_bits(address, kDtype), kDtype) : 0;
}

uvec2 stride() { return uvec2(strides.height.value, strides.width.value); }

/// What a tap reads for a site of y. Padding before the image wraps to a large index.
uint load_x(bool exists, uvec3 site, uvec3 tap) {
  const uvec2 source = site.yz * stride() + tap.yz * dilation - padding;
  return load_if(exists && all(lessThan(source, x_size)), x_at(uvec3(site.x, source), tap.x));
}

/// Whether some place of y reads a place of x through a tap, and which.
bool find_reader(uvec2 x_place, uvec3 tap, out uvec2 y_place) {
  const uvec2 corner = x_place + padding - tap.yz * dilation;
  y_place = uvec2(divide(corner.x, strides.height), divide(corner.y, strides.width));
  return int(corner.x | corner.y) >= 0 && y_place * stride() == corner &&
         all(lessThan(y_place, y_size));
}

uint left_element(uint row, uint k) {
  const bool exists = k < tiling.depth;
  if (kPass == kWeightGrad) return load_if(exists, y_at(site_of(k), row));
  const uvec3 tap = digits_of(k, taps);
  if (kPass == kForward) return load_if(exists, weight_at(place, row, tap));
  uvec2 reader;
  const bool is_read = find_reader(place, tap, reader) || !kIsLocal;
  return load_if(exists && is_read, weight_at(reader, tap.x, uvec3(row, tap.yz)));
}

uint right_element(uint column, uint k) {
  const bool exists = k < tiling.depth;
  if (kPass == kWeightGrad) return load_x(exists, site_of(k), digits_of(column, taps));
  const uvec3 site = site_of(column);
  const uvec3 tap = digits_of(k, taps);
  if (kPass == kForward) return load_x(exists, site, tap);
  uvec2 reader;
  const bool is_read = find_reader(site.yz, tap, reader);
  return load_if(exists && is_read, y_at(uvec3(site.x, reader), tap.x));
}

uvec4 load_left(uint row, uint k) {
  uvec4 quad = uvec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) quad[i] = left_element(row, k + i);
  return quad;
}

uvec4 load_right(uint column, uint k) {
  uvec4 quad = uvec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) quad[i] = right_element(column, k + i);
  return quad;
}

float add_product(float sum, uvec4 left, uvec4 right) {
  return add_dot(sum, uintBitsToFloat(left), uintBitsToFloat(right));
}

void store_result(uint row, uint column, float sum) {
  if (kPass == kWeightGrad) {
    store_float(weight_at(place, row, digits_of(column, taps)), kDtype, sum);
  } else if (kPass == kInputGrad) {
    store_float(x_at(site_of(column), row), kDtype, sum);
  } else {
    const uvec3 site = site_of(column);
    if (has_bias) {
      sum += load_float(element_of(bias, uvec4(0, first_output + row, site.yz), kDtype), kDtype);
    }
    store_float(y_at(site, row), kDtype, sum);
  }
}
