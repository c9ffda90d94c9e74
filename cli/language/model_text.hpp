#pragma once

#include <string_view>

namespace ferrule::cli {

/// Writes to standard output at once. A model's text cannot drive a terminal.
void print_model_text(std::string_view text);

}  // namespace ferrule::cli
