#include "base/quoting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace ferrule {
namespace {

constexpr size_t kMostNamesListed = 10;

bool is_printable(int32_t code) {
  const auto within = [code](int32_t first, int32_t last) { return code >= first && code <= last; };
  const bool is_control = code < ' ' || within(0x7F, 0x9F);
  const bool breaks_or_reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return !is_control && !breaks_or_reorders && !within(0xFFFE, 0xFFFF);
}

// Levenshtein's, ignoring case. Its time is quadratic, so only the start of a long name counts.
size_t edit_distance(std::string_view from, std::string_view to) {
  constexpr size_t kBytesCompared = 128;
  from = from.substr(0, kBytesCompared);
  to = to.substr(0, kBytesCompared);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (ascii_lower(letter) == ascii_lower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) { return shortened(text, text.size()); }

std::string shortened(std::string_view text, size_t most_bytes) {
  std::string result;
  for (size_t offset = 0; offset < text.size();) {
    if (offset >= most_bytes) return result + "...";
    const auto [code_point, size] = first_character(text.substr(offset));
    for (const char byte : text.substr(std::exchange(offset, offset + size), size)) {
      result += is_printable(code_point) ? std::string(1, byte)
                                         : fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    }
  }
  return result;
}

std::string in_quotes(std::string_view text, size_t most_bytes) {
  return '"' + shortened(text, most_bytes) + '"';
}

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    if (shown.size() == kShown) return join(shown) + ", ...";
    shown.push_back(in_quotes(name));
  }
  return join(shown);
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  std::string message = fmt::format("unknown {} {}", kind, in_quotes(name));
  if (valid.empty()) return message;
  const auto nearest = std::ranges::min_element(
      valid, {}, [&](const std::string& candidate) { return edit_distance(name, candidate); });
  message += "; did you mean " + in_quotes(*nearest) + "?";
  if (valid.size() > kMostNamesListed) return message;
  return message + " (valid: " + shortened(join(valid), 4000) + ")";
}

}  // namespace ferrule
