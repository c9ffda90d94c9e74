#pragma once

#include <string_view>

#include "base/unicode.hpp"
#include "jinja/budget.hpp"

namespace ferrule::jinja {

/// Who wrote a byte. Only the template may spell a special token.
enum class Origin : char { kTemplate, kInput };

/// UTF-8 in which each byte keeps its origin. Offsets and counts are in bytes.
class Text {
 public:
  static constexpr size_t kEnd = std::string_view::npos;

  Text() = default;
  explicit Text(std::string_view bytes, Origin origin = Origin::kTemplate) {
    append(bytes, origin);
  }

  std::string_view view() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  Origin origin(size_t offset) const { return static_cast<Origin>(origins_[offset]); }
  /// Where the bytes of one origin that start at `offset` end.
  size_t end_of_run(size_t offset) const;

  Text& append(std::string_view bytes, Origin origin = Origin::kTemplate);
  Text& append(const Text& text, size_t offset = 0, size_t count = kEnd);
  Text& repeat(const Text& text, int64_t times);
  Text part(size_t offset, size_t count = kEnd) const;

 private:
  Bytes bytes_;
  Bytes origins_;
};

/// Calls `visit(code_point, offset, size)` for each character.
template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  Budget::spend(text.size() / 4);
  for (size_t offset = 0; offset < text.size();) {
    const Character character = first_character(text.substr(offset));
    visit(character.code_point, offset, character.size);
    offset += character.size;
  }
}

/// In time that is linear, whatever the two hold. Text::kEnd if there is none.
size_t find_bytes(std::string_view text, std::string_view needle, size_t from = 0);
size_t count_characters(std::string_view text);
/// Where the last character starts.
size_t last_character(std::string_view text);

}  // namespace ferrule::jinja
