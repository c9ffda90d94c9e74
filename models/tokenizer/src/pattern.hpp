#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace ferrule::tokenizer {

/// A regular expression over valid UTF-8. It is a cheap handle, and threads may share one.
class Pattern {
 public:
  /// In the dialect of tokenizer.json, Oniguruma's. What would not mean the same is an InputError.
  static Pattern regex(std::string_view expression);
  static Pattern literal(std::string_view text);

  /// Cuts a text into its matches and the stretches between them, in order. Runaway backtracking
  /// is an InputError.
  void partition(std::string_view text,
                 const std::function<void(std::string_view part, bool matches)>& visit) const;
  std::string replace(std::string_view text, std::string_view replacement) const;

 private:
  struct Code;
  Pattern(std::string_view spelling, std::string_view expression, uint32_t options);

  std::shared_ptr<const Code> code_;
};

}  // namespace ferrule::tokenizer
