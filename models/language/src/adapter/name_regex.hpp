#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace ferrule::language {

/// A regular expression in Python's dialect, for whole names of modules.
class NameRegex {
 public:
  /// One that is not valid is an InputError, as is runaway backtracking later.
  explicit NameRegex(std::string expression);
  bool matches(std::string_view name) const;

 private:
  std::string expression_;
  std::shared_ptr<void> code_;
};

}  // namespace ferrule::language
