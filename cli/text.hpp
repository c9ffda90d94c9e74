#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::cli {

/// Printable, and after an apostrophe if a spreadsheet would take it for a formula or a quote.
std::string as_cell(std::string_view text);
/// "1.5 MiB"
std::string mebibytes(uint64_t bytes);

}  // namespace ferrule::cli
