#include "folder.hpp"

#include <filesystem>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/data.hpp"

namespace ferrule::data {
namespace {

namespace fs = std::filesystem;

bool is_skipped(const std::string& name) {
  constexpr std::array kLitter{"thumbs.db", "ehthumbs.db", "desktop.ini",  "__macosx",
                               "icon\r",    "@eadir",      "$recycle.bin", "lost+found"};
  const std::string lower = ascii_lower(name);
  return name.starts_with('.') || name.starts_with("~$") || name.ends_with(":Zone.Identifier") ||
         std::ranges::find(kLitter, lower) != kLitter.end();
}

void for_each_entry(const std::string& folder,
                    const std::function<void(std::string, const fs::directory_entry&)>& visit) {
  std::error_code error;
  fs::directory_iterator entry(folder.empty() ? "." : folder, error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::string name = entry->path().filename();
    if (!is_skipped(name)) visit(std::move(name), *entry);
  }
  if (error) refuse("{}: {}", folder, error.message());
}

// The first `count` names that sort after `last`.
std::vector<std::string> names_after(const std::string& folder, const std::string& last,
                                     size_t count) {
  std::vector<std::string> heap;
  for_each_entry(folder, [&](std::string name, const fs::directory_entry&) {
    if (name <= last) return;
    if (heap.size() == count) {
      if (name > heap.front()) return;
      std::ranges::pop_heap(heap);
      heap.pop_back();
    }
    heap.push_back(std::move(name));
    std::ranges::push_heap(heap);
  });
  std::ranges::sort_heap(heap);
  return heap;
}

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) refuse("{}: {}", path, error.message());
  return fs::is_directory(status);
}

std::string joined(const std::string& folder, const std::string& name) {
  return fs::path(folder) / name;
}

std::string folder_of(const std::string& path) { return fs::path(path).parent_path(); }

std::string file_name(const std::string& path) { return fs::path(path).filename(); }

std::string extension(const std::string& path) {
  return ascii_lower(fs::path(path).extension().string()).erase(0, 1);
}

bool has_image_extension(const std::string& path) {
  // Those that cannot be decoded are here so that they are refused as images.
  constexpr std::array kExtensions{"png", "jpg",  "jpeg", "jpe",  "jfif", "bmp", "gif",
                                   "tif", "tiff", "webp", "heic", "avif", "pgm", "ppm"};
  return std::ranges::find(kExtensions, extension(path)) != kExtensions.end();
}

Listing list_folder(const std::string& folder) {
  Listing listing;
  for_each_entry(folder, [&](std::string name, const fs::directory_entry& entry) {
    // A broken link counts as a file, and is reported if it is opened.
    if (std::error_code ignored; entry.is_directory(ignored)) {
      listing.folders.push_back(std::move(name));
    } else if (!has_image_extension(name)) {
      listing.other_files.push_back(std::move(name));
    } else if (listing.first_image.empty() || name < listing.first_image) {
      listing.first_image = std::move(name);
    }
    if (listing.folders.size() > kMaxClasses || listing.other_files.size() > kMaxClasses) {
      refuse("{}: it has more than {} folders, or files other than images", folder, kMaxClasses);
    }
  });
  std::ranges::sort(listing.folders);
  std::ranges::sort(listing.other_files);
  return listing;
}

void check_nesting(const std::string& folder, int depth) {
  // Below the 40 links that Linux follows, so that a loop of links gets this message.
  constexpr int kMaxDepth = 32;
  if (depth <= kMaxDepth) return;
  refuse("{}: folders may nest at most {} deep; look for a link to a folder above it", folder,
         kMaxDepth);
}

bool for_each_file_below(const std::string& path,
                         const std::function<bool(const std::string&)>& visit, int depth) {
  // A larger folder is listed again for each such run of names.
  constexpr size_t kNamesAtOnce = 4096;
  if (!is_folder(path)) return visit(path);
  check_nesting(path, depth);
  for (std::string last;;) {
    const std::vector<std::string> names = names_after(path, last, kNamesAtOnce);
    for (const std::string& name : names) {
      if (!for_each_file_below(joined(path, name), visit, depth + 1)) return false;
    }
    if (names.size() < kNamesAtOnce) return true;
    last = names.back();
  }
}

}  // namespace ferrule::data
