#pragma once

#include <string>
#include <string_view>

// Values as C spells them.
namespace ferrule::tinyfoa {

/// A C expression in ASCII for a string of exactly these bytes.
std::string c_string(std::string_view text);
/// In quotes, for people, and safe inside a comment.
std::string c_comment_text(std::string_view text);
/// It reads back as the same float.
std::string c_float(float value);
/// The name, with `_` for each character that an identifier cannot have, and after `model_` unless
/// it starts with a letter.
std::string c_identifier(std::string_view name);

/// Appends items to the lines of an initializer, as many to a line as fit.
class CList {
 public:
  explicit CList(std::string& text) : text_(text) {}
  void add(std::string_view item);

 private:
  std::string& text_;
  size_t column_ = 0;
};

}  // namespace ferrule::tinyfoa
