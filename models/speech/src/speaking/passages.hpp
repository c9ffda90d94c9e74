#pragma once

#include <string>
#include <vector>

namespace ferrule::speech {

/// About a minute of speech.
inline constexpr size_t kPassageCharacters = 1'000;

/// The text with single spaces for all whitespace, in passages of at most that many characters.
/// They end where a sentence does, or failing that a word. The last gets a full stop if it has no
/// such mark, since the model listens for one. A blank text has none.
std::vector<std::string> passages_of(std::string_view text);

}  // namespace ferrule::speech
