#pragma once

#include <string>
#include <string_view>
#include <vector>

// For all text in a message that came from a file, a plugin or the command line.
namespace ferrule {

/// Valid UTF-8 that cannot start a line, drive a terminal or reorder the text around it. The bytes
/// of such characters, and those that are not UTF-8, are spelled as \x1b.
std::string printable(std::string_view text);

/// Printable, and cut after the character that reaches `most_bytes`, since a name in a damaged file
/// may take up all of that file.
std::string shortened(std::string_view text, size_t most_bytes = 400);

/// The shortened text in double quotes.
std::string in_quotes(std::string_view text, size_t most_bytes = 400);

/// The first dozen, in quotes and with commas between them.
std::string quoted_list(const std::vector<std::string>& names);

/// `unknown op "conv2"; did you mean "conv2d"?`, with the valid names too if they are few.
std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid);

}  // namespace ferrule
