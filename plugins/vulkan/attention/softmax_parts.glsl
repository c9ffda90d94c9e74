// A softmax over a part of the keys is kept as its peak score, and sums of exp(score - peak).

/// The score of a key that is not seen, and the peak of no keys. Unlike -infinity, it can be
/// subtracted from itself.
const float kUnseen = -3.4028234e38;

/// The clamp keeps a difference that overflows away from exp, which gives 0 long before.
#define RELATIVE_WEIGHT(score, peak) exp(max((score) - (peak), -200.0))
