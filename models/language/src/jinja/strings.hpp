#pragma once

#include "jinja/text.hpp"

// What Python's str does, for the methods and the filters that share it.
namespace ferrule::jinja {

bool is_space(int32_t code_point);
bool is_letter(int32_t code_point);
bool is_decimal(int32_t code_point);
/// Digits of every kind, such as ² and ½.
bool is_number(int32_t code_point);
bool is_printable(int32_t code_point);

enum class Case { kLower, kUpper, kCapitalized, kTitle };
Text change_case(const Text& text, Case wanted);
/// It has a letter of that case, lower or upper, and none of another.
bool has_case(std::string_view text, Case wanted);

enum class Side { kLeft, kRight, kBoth };
/// Without the given characters at that side or, if they are null, without whitespace.
std::string_view strip(std::string_view text, Side side, const Text* characters = nullptr);
Text strip(const Text& text, Side side, const Text* characters = nullptr);
/// Fills that side up to a width in characters.
Text pad(const Text& text, Side side, int64_t width, const Text& fill);

// A negative `most` sets no limit.
/// At a separator or, if it is null, at runs of whitespace, starting from that side.
Vector<Text> split(const Text& text, const Text* separator, int64_t most, Side side);
Vector<Text> split_lines(const Text& text, bool keep_ends);
Text replace(const Text& text, const Text& old, const Text& with, int64_t most);
size_t find_last(std::string_view text, std::string_view needle);
Text escape_html(const Text& text);

}  // namespace ferrule::jinja
