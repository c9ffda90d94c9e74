typedef struct {
  long inputs;
  long outputs;
  const uint32_t* weights; /* [outputs][inputs, up to a whole word] */
  const float* offsets;    /* [outputs]: a unit is on if this and its sum are above 0 together. */
} Dense;

static void dense_on_floats(const Dense* layer, const float* x, uint32_t* out) {
  const uint32_t* row = layer->weights;
  for (long unit = 0; unit < layer->outputs; ++unit, row += (layer->inputs + 31) / 32) {
    float sum = 0;
    for (long i = 0; i < layer->inputs; ++i) sum += bit_at(row, i) ? x[i] : -x[i];
    put_bit(out, unit, sum + layer->offsets[unit] > 0);
  }
}
