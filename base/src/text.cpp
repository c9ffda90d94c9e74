#include "base/text.hpp"

#include <algorithm>

namespace ferrule {

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = ascii_lower(letter);
  return lower;
}

std::vector<std::string> split_text(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

size_t display_width(std::string_view text) {
  // fmt knows the width, and shows it only by how much it pads. No text is wider than its bytes.
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

std::vector<std::string> align_columns(const std::vector<std::vector<std::string>>& rows,
                                       size_t left_columns, size_t most_width) {
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < rows.front().size(); ++column) {
    size_t width = 0;
    for (const auto& row : rows) width = std::clamp(display_width(row[column]), width, most_width);
    const char* format = column < left_columns ? "{}{:<{}}" : "{}{:>{}}";
    for (size_t row = 0; row < rows.size(); ++row) {
      lines[row] +=
          fmt::format(fmt::runtime(format), column == 0 ? "" : "  ", rows[row][column], width);
    }
  }
  return lines;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ferrule
