#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::language {

/// Passes on a text up to its first stop string, holding back what may yet become one.
class StopStrings {
 public:
  /// One that is empty or not UTF-8 is an InputError.
  explicit StopStrings(std::vector<std::string> strings);

  /// What is now known to come before any stop string. How the text is cut into parts does not
  /// matter: the string that is whole first ends it.
  std::string push(std::string_view part);
  /// What was held back in vain.
  std::string finish();
  bool found() const { return found_; }

 private:
  std::vector<std::string> strings_;
  std::string held_;
  bool found_ = false;
};

}  // namespace ferrule::language
