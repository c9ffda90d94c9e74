#include "registry/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "registry/ascii.hpp"
#include "registry/printable.hpp"

namespace ferrule::registry {
namespace {

constexpr size_t kMostNamesListed = 10;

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

std::string shortened(std::string_view text, size_t most_bytes) {
  constexpr size_t kLongestCharacter = 4;
  size_t length = std::min(text.size(), most_bytes);
  const size_t end = std::min(text.size(), length + kLongestCharacter - 1);
  while (length < end && (text[length] & 0xC0) == 0x80) ++length;
  return printable(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

std::string in_quotes(std::string_view text) { return '"' + shortened(text) + '"'; }

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  std::string message = "unknown " + std::string(kind) + " " + in_quotes(name);
  if (valid.empty()) return message;
  const auto nearest = std::ranges::min_element(
      valid, {}, [&](const std::string& candidate) { return edit_distance(name, candidate); });
  message += "; did you mean " + in_quotes(*nearest) + "?";
  if (valid.size() > kMostNamesListed) return message;
  const char* separator = " (valid: ";
  for (const std::string& candidate : valid) {
    message += std::exchange(separator, ", ") + shortened(candidate);
  }
  return message + ")";
}

}  // namespace ferrule::registry
