#pragma once

#include "arrays/stored_array.hpp"

namespace ferrule::data {

inline constexpr std::string_view kGzipSignature = "\x1f\x8b";

/// A plain file is read in place, and a gzipped one is unpacked into a scratch file. Every fault in
/// the file is an InputError that names it.
StoredArray open_idx_file(const std::string& path, const std::string& scratch_folder);

/// Whether a file that starts with these bytes is IDX or gzip.
bool starts_like_idx(std::string_view head);

}  // namespace ferrule::data
