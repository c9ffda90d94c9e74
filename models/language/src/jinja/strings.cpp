#include "jinja/strings.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace ferrule::jinja {
namespace {

Text text_of(const Text& text, std::string_view part) {
  return text.part(part.data() - text.view().data(), part.size());
}

Bytes reversed_bytes(std::string_view text) { return {text.rbegin(), text.rend()}; }

/// The bytes at that side, left or right, whose characters all pass the test.
template <class Test>
size_t run_at(std::string_view text, Side side, const Test& test) {
  const size_t size = text.size();
  while (!text.empty()) {
    Budget::spend();
    const size_t offset = side == Side::kLeft ? 0 : last_character(text);
    const Character character = first_character(text.substr(offset));
    if (!test(character.code_point, text.substr(offset, character.size))) break;
    text = side == Side::kLeft ? text.substr(character.size) : text.substr(0, offset);
  }
  return size - text.size();
}

Vector<Text> split_words(const Text& text, int64_t most, Side side) {
  Vector<Text> words;
  for (std::string_view rest = strip(text.view(), side); !rest.empty(); rest = strip(rest, side)) {
    const size_t size = std::ssize(words) == most
                            ? rest.size()
                            : run_at(rest, side, [](int32_t code_point, std::string_view) {
                                return !is_space(code_point);
                              });
    const size_t others = rest.size() - size;
    words.push_back(text_of(text, rest.substr(side == Side::kLeft ? 0 : others, size)));
    rest = rest.substr(side == Side::kLeft ? size : 0, others);
  }
  return words;
}

Vector<Text> split_at(const Text& text, std::string_view separator, int64_t most, Side side) {
  if (separator.empty()) refuse("cannot split at an empty separator");
  // Searching from the right is searching both backwards.
  const bool backwards = side == Side::kRight;
  const Bytes reversed = reversed_bytes(backwards ? text.view() : "");
  const Bytes reversed_separator = reversed_bytes(separator);
  Vector<Text> parts;
  for (size_t from = 0; from <= text.size();) {
    size_t end = Text::kEnd;
    if (std::ssize(parts) != most) {
      end = backwards ? find_bytes(reversed, reversed_separator, from)
                      : find_bytes(text.view(), separator, from);
    }
    end = std::min(end, text.size());
    parts.push_back(text.part(backwards ? text.size() - end : from, end - from));
    from = end + separator.size();
  }
  return parts;
}

bool breaks_line(int32_t code_point) {
  return (code_point >= 0x0A && code_point <= 0x0D) || (code_point >= 0x1C && code_point <= 0x1E) ||
         code_point == 0x85 || code_point == 0x2028 || code_point == 0x2029;
}

}  // namespace

std::string_view strip(std::string_view text, Side side, const Text* characters) {
  const auto goes = [&](int32_t code_point, std::string_view bytes) {
    return characters ? find_bytes(characters->view(), bytes) != Text::kEnd : is_space(code_point);
  };
  if (side != Side::kRight) text.remove_prefix(run_at(text, Side::kLeft, goes));
  if (side != Side::kLeft) text.remove_suffix(run_at(text, Side::kRight, goes));
  return text;
}

Text strip(const Text& text, Side side, const Text* characters) {
  return text_of(text, strip(text.view(), side, characters));
}

Text pad(const Text& text, Side side, int64_t width, const Text& fill) {
  if (count_characters(fill.view()) != 1) refuse("the fill must be one character");
  const auto length = static_cast<int64_t>(count_characters(text.view()));
  const int64_t missing = std::max(width, length) - length;
  int64_t left = side == Side::kLeft ? missing : 0;
  if (side == Side::kBoth) left = missing / 2 + (missing & width & 1);
  Text result;
  result.repeat(fill, left).append(text).repeat(fill, missing - left);
  return result;
}

Vector<Text> split(const Text& text, const Text* separator, int64_t most, Side side) {
  Vector<Text> parts =
      separator ? split_at(text, separator->view(), most, side) : split_words(text, most, side);
  if (side == Side::kRight) std::ranges::reverse(parts);
  return parts;
}

Vector<Text> split_lines(const Text& text, bool keep_ends) {
  Vector<Text> lines;
  size_t start = 0;
  for_each_character(text.view(), [&](int32_t code_point, size_t offset, size_t size) {
    if (offset < start || !breaks_line(code_point)) return;
    const size_t end = offset + (text.view().substr(offset, 2) == "\r\n" ? 2 : size);
    lines.push_back(text.part(start, (keep_ends ? end : offset) - start));
    start = end;
  });
  if (start < text.size()) lines.push_back(text.part(start));
  return lines;
}

Text replace(const Text& text, const Text& old, const Text& with, int64_t most) {
  Text result;
  size_t copied = 0;
  for (size_t from = 0, count = 0; most < 0 || count < static_cast<size_t>(most); ++count) {
    Budget::spend();
    const size_t found = find_bytes(text.view(), old.view(), from);
    if (found == Text::kEnd) break;
    result.append(text, copied, found - copied).append(with);
    from = copied = found + old.size();
    // An empty text is found between any two characters.
    if (old.empty())
      from += from < text.size() ? first_character(text.view().substr(from)).size : 1;
  }
  result.append(text, copied);
  return result;
}

size_t find_last(std::string_view text, std::string_view needle) {
  const size_t found = find_bytes(reversed_bytes(text), reversed_bytes(needle));
  return found == Text::kEnd ? found : text.size() - found - needle.size();
}

Text escape_html(const Text& text) {
  constexpr std::string_view kEntities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  Text result;
  Budget::spend(text.size());
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const std::string_view byte = text.view().substr(offset, 1);
    const size_t index = std::string_view("&<>'\"").find(byte);
    result.append(index == Text::kEnd ? byte : kEntities[index], text.origin(offset));
  }
  return result;
}

}  // namespace ferrule::jinja
