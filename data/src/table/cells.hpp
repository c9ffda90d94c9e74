#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ferrule::data::table {

/// Without the spaces around it, those that cannot be seen included.
std::string_view trimmed(std::string_view text);

/// What stays of a column's name when letter case and the breaks between words are set aside.
std::string name_key(std::string_view name);
/// What stays of a class or a category when letter case and a final period are set aside.
std::string word_key(std::string_view word);

/// Whether the text is one of the words in a list that '|' divides.
bool is_among(std::string_view text, std::string_view words);

/// Whether a cell is empty, or says that its value is missing: NaN, n/a, #DIV/0! and the like.
bool is_missing(std::string_view cell);

/// A cell's value, where `mark` is the decimal mark: '.', ',' or 0 for either. The other mark,
/// spaces or apostrophes may divide its thousands. "NaN" and "inf" are not numbers.
std::optional<double> number_in(std::string_view cell, char mark = 0);
inline bool is_number(std::string_view cell) { return number_in(cell).has_value(); }
/// Whether its value depends on the decimal mark, as that of 1,234 does.
bool reads_both_ways(std::string_view cell);

/// The same for each spelling of a word or a number, and empty for a missing value.
std::string category_of(std::string_view cell, char mark);

/// Whether it is a number with a unit or a symbol attached: "12 kg", "$3", "40%".
bool has_unit(std::string_view cell);

}  // namespace ferrule::data::table
