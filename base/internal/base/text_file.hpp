#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

// Text is UTF-8, with or without a byte-order mark.
namespace ferrule {

std::string_view without_byte_order_mark(std::string_view text);

/// Drops the mark. A byte that is not UTF-8, or is zero, is refused with `source` and its line.
std::string_view as_utf8(std::string_view source, std::string_view bytes);

/// The text of a file or a pipe that the user named.
std::string read_text(const std::string& path, size_t most_bytes, std::string_view kind = "file");

/// For the files of a model's folder. It refuses a Git LFS pointer, a file above `most_bytes`, and
/// a pipe or a device, which might never end.
std::ifstream open_model_file(const std::string& path, size_t most_bytes);

/// Whether anything has this name. A dangling link counts, so that opening it reports the cause.
bool is_present(const std::filesystem::path& path);

/// Whether it is a regular file that is not empty.
bool has_bytes(const std::filesystem::path& path);

}  // namespace ferrule
