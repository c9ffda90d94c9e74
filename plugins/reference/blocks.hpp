#pragma once

#include <vector>

#include "view.hpp"

namespace reference {

/// Replaces `values` with the elements of a line of floats, or of a row of GGUF blocks.
void decode_line(const Line& line, std::vector<float>& values);

/// The same for a row of bits, whose two states stand for `zero` and `one`.
void decode_bits(const Line& row, float zero, float one, std::vector<float>& values);

/// Sets the bit of each element that is above 0.
void encode_bits(const Line& x, const Line& bits);

}  // namespace reference
