#pragma once

#include <string>
#include <string_view>

namespace ferrule::tinyfoa::table {

bool is_utf8(std::string_view bytes);

/// Without the spaces around it, those that cannot be seen included.
std::string_view trimmed(std::string_view text);

/// With accents in one form (NFC), whichever system wrote them.
std::string composed(std::string_view text);

/// In one letter case and width, for comparing.
std::string folded(std::string_view text);

/// What stays of a column's name when letter case and the breaks between words are set aside.
std::string name_key(std::string_view name);

/// Whether the text is one of the words in a list that '|' divides.
bool is_among(std::string_view text, std::string_view words);

/// Whether a cell is empty, or says that its value is missing: NaN, n/a, #DIV/0! and the like.
bool is_missing(std::string_view cell);

/// For a message: in quotes, cut short if it is long, and with no control characters.
std::string shown(std::string_view text);

}  // namespace ferrule::tinyfoa::table
