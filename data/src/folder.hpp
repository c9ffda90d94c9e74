#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Hidden files, and those that file managers and archivers leave behind, are skipped throughout.
namespace ferrule::data {

/// A path that does not exist is an InputError.
bool is_folder(const std::string& path);
std::string joined(const std::string& folder, const std::string& name);
/// The folder of a file, to be joined with another name. It is empty for the current one.
std::string folder_of(const std::string& path);
std::string file_name(const std::string& path);
/// In lower case, without its dot.
std::string extension(const std::string& path);
bool has_image_extension(const std::string& path);

/// Names, sorted by their bytes. Images may be too many to hold, so only one is kept.
struct Listing {
  std::vector<std::string> folders;
  std::vector<std::string> other_files;
  std::string first_image;
};
Listing list_folder(const std::string& folder);

/// A folder that lies too many levels below the one that was given is an InputError.
void check_nesting(const std::string& folder, int depth);

/// Visits a file, or every file below a folder in sorted order, until `visit` returns false, which
/// is then the result. Its memory does not grow with their number.
bool for_each_file_below(const std::string& path,
                         const std::function<bool(const std::string&)>& visit, int depth = 0);

}  // namespace ferrule::data
