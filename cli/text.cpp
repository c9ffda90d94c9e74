#include "text.hpp"

namespace ferrule::cli {

std::string as_cell(std::string_view text) {
  std::string cell = printable(text);
  const bool is_number = cell.find_first_of("+-") == 0 &&
                         cell.find_first_not_of("0123456789.", 1) == std::string::npos;
  const bool is_formula = cell.find_first_of("=+-@") == 0 && !is_number;
  return is_formula || cell.starts_with('"') ? "'" + cell : cell;
}

std::string mebibytes(uint64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace ferrule::cli
