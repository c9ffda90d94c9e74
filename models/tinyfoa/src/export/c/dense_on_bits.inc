static long count_ones(uint32_t word) {
  word -= word >> 1 & 0x55555555;
  word = (word & 0x33333333) + (word >> 2 & 0x33333333);
  word = (word + (word >> 4)) & 0x0f0f0f0f;
  return (long)((uint32_t)(word * 0x01010101) >> 24);
}

static void dense_on_bits(const Dense* layer, const uint32_t* x, uint32_t* out) {
  const long words = (layer->inputs + 31) / 32;
  const uint32_t* row = layer->weights;
  long active = 0;
  for (long i = 0; i < words; ++i) active += count_ones(x[i]);
  for (long unit = 0; unit < layer->outputs; ++unit, row += words) {
    long positive = 0;
    for (long i = 0; i < words; ++i) positive += count_ones(x[i] & row[i]);
    put_bit(out, unit, (float)(2 * positive - active) + layer->offsets[unit] > 0);
  }
}
