#include "text.hpp"

#include <fmt/core.h>

namespace ferrule::cli {

std::string join(const std::vector<std::string>& items, const std::string& separator) {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += separator;
    text += item;
  }
  return text;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> items(1);
  for (const char character : text) {
    if (character == separator) {
      items.emplace_back();
    } else {
      items.back() += character;
    }
  }
  return items;
}

std::string as_cell(std::string_view text) {
  std::string cell = printable(text);
  const bool is_number = cell.find_first_of("+-") == 0 &&
                         cell.find_first_not_of("0123456789.", 1) == std::string::npos;
  const bool is_formula = cell.find_first_of("=+-@") == 0 && !is_number;
  return is_formula || cell.starts_with('"') ? "'" + cell : cell;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string mebibytes(uint64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace ferrule::cli
