#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::language {

/// A Jinja template's source, to search and not to run.
class JinjaSource {
 public:
  struct Literal {
    /// The code since the literal before, without white space.
    std::string code_before;
    /// A string with its escapes resolved, or the text between two tags.
    std::string text;
  };

  explicit JinjaSource(std::string_view source);

  const std::vector<Literal>& literals() const { return literals_; }
  /// Searches a form with no comments, no white space in code, and ' around every string.
  bool has(std::string_view part) const { return compact_.find(part) != std::string::npos; }
  /// The first literal that holds `part`.
  std::optional<std::string> literal_with(std::string_view part) const;

 private:
  void add_code(std::string_view code);
  void add_literal(std::string text);
  /// These two take what they read from the front of `rest`.
  void read_tag(std::string_view& rest);
  void read_string(std::string_view& rest);

  std::vector<Literal> literals_;
  std::string compact_;
  std::string code_;
};

}  // namespace ferrule::language
