/* Each unit that is on adds its row of head [units][classes] to the logits. */
static void vote(const uint32_t* bits, long units, const float* head, long classes, float* logits) {
  for (long unit = 0; unit < units; ++unit, head += classes) {
    if (!bit_at(bits, unit)) continue;
    for (long k = 0; k < classes; ++k) logits[k] += head[k];
  }
}

/* A tie goes to the earlier class. The scores are the softmax of the logits. */
static int best_class(const float* logits, long classes, float* scores) {
  long best = 0;
  for (long k = 1; k < classes; ++k) {
    if (logits[k] > logits[best]) best = k;
  }
  if (scores) {
    float total = 0;
    for (long k = 0; k < classes; ++k) total += scores[k] = expf(logits[k] - logits[best]);
    for (long k = 0; k < classes; ++k) scores[k] /= total;
  }
  return (int)best;
}
