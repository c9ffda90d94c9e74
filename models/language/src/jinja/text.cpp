#include "jinja/text.hpp"

#include <algorithm>
#include <cstring>

namespace ferrule::jinja {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

size_t Text::end_of_run(size_t offset) const {
  const Origin other = origin(offset) == Origin::kInput ? Origin::kTemplate : Origin::kInput;
  return std::min(origins_.find(static_cast<char>(other), offset), size());
}

Text& Text::append(std::string_view bytes, Origin origin) {
  bytes_.append(bytes);
  origins_.append(bytes.size(), static_cast<char>(origin));
  return *this;
}

Text& Text::append(const Text& text, size_t offset, size_t count) {
  bytes_.append(text.bytes_, offset, count);
  origins_.append(text.origins_, offset, count);
  return *this;
}

Text& Text::repeat(const Text& text, int64_t times) {
  for (; times > 0 && !text.empty(); --times) {
    Budget::spend();
    append(text);
  }
  return *this;
}

Text Text::part(size_t offset, size_t count) const {
  Text result;
  result.append(*this, offset, count);
  return result;
}

size_t find_bytes(std::string_view text, std::string_view needle, size_t from) {
  if (from > text.size()) return Text::kEnd;
  if (needle.empty()) return from;
  if (needle.size() > text.size() - from) return Text::kEnd;
  const void* found = memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  const size_t offset = found ? static_cast<const char*>(found) - text.data() : text.size();
  Budget::scan(offset - from + needle.size());
  return found ? offset : Text::kEnd;
}

size_t count_characters(std::string_view text) {
  Budget::scan(text.size());
  return std::ranges::count_if(text, starts_character);
}

size_t last_character(std::string_view text) {
  size_t offset = text.size() - 1;
  while (offset > 0 && !starts_character(text[offset])) --offset;
  return offset;
}

}  // namespace ferrule::jinja
