/* Bits are packed 32 to a word, the lowest first. A weight is +1 if its bit is set, and else -1. An
 * activation is 1 or 0. */
static int bit_at(const uint32_t* bits, long index) {
  return (int)(bits[index >> 5] >> (index & 31) & 1);
}

/* Bits must be put in order, since the first of a word clears it. */
static void put_bit(uint32_t* bits, long index, int is_set) {
  if ((index & 31) == 0) bits[index >> 5] = 0;
  if (is_set) bits[index >> 5] |= (uint32_t)1 << (index & 31);
}
