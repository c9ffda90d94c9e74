/* 3 x 3 windows over [inputs][height][width], with their own weights at each position. */
typedef struct {
  long inputs;
  long outputs;
  long height;
  long width;
  const uint32_t* weights; /* [height][width][outputs][inputs][3][3], with no padding */
  const float* gains;      /* [outputs] */
  const float* offsets;    /* [outputs][height][width]: a unit is on if gain * sum + this > 0. */
} Local;

/* The input is `values`, or `bits` if that is null. It is 0 beyond the image's edges. */
static float window_sum(const Local* layer, const float* values, const uint32_t* bits, long output,
                        long y, long x) {
  long weight = ((y * layer->width + x) * layer->outputs + output) * layer->inputs * 9;
  float sum = 0;
  for (long input = 0; input < layer->inputs; ++input) {
    for (long row = y - 1; row <= y + 1; ++row) {
      for (long column = x - 1; column <= x + 1; ++column, ++weight) {
        if (row < 0 || row >= layer->height || column < 0 || column >= layer->width) continue;
        const long at = (input * layer->height + row) * layer->width + column;
        const float value = values ? values[at] : (float)bit_at(bits, at);
        sum += bit_at(layer->weights, weight) ? value : -value;
      }
    }
  }
  return sum;
}

static void locally_connected(const Local* layer, const float* values, const uint32_t* bits,
                              uint32_t* out) {
  long unit = 0;
  for (long output = 0; output < layer->outputs; ++output) {
    for (long y = 0; y < layer->height; ++y) {
      for (long x = 0; x < layer->width; ++x, ++unit) {
        const float sum = window_sum(layer, values, bits, output, y, x);
        put_bit(out, unit, layer->gains[output] * sum + layer->offsets[unit] > 0);
      }
    }
  }
}
