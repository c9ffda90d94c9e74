// An i64 is a pair of words, low first.

const uvec2 kZero = uvec2(0);

uvec2 extended(int x) { return uvec2(x, x >> 31); }
bool is_negative(uvec2 x) { return int(x.y) < 0; }
bool is_below(uvec2 a, uvec2 b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }
bool is_less(uvec2 a, uvec2 b) { return is_below(a ^ uvec2(0, kSignBit), b ^ uvec2(0, kSignBit)); }
