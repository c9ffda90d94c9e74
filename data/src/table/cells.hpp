#pragma once

#include <string>
#include <string_view>

namespace ferrule::data::table {

/// Without the spaces around it, those that cannot be seen included.
std::string_view trimmed(std::string_view text);

/// What stays of a column's name when letter case and the breaks between words are set aside.
std::string name_key(std::string_view name);

/// Whether the text is one of the words in a list that '|' divides.
bool is_among(std::string_view text, std::string_view words);

/// Whether a cell is empty, or says that its value is missing: NaN, n/a, #DIV/0! and the like.
bool is_missing(std::string_view cell);

}  // namespace ferrule::data::table
