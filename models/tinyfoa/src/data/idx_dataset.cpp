#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "data/array_dataset.hpp"
#include "data/idx_file.hpp"
#include "data/table.hpp"

namespace ferrule::tinyfoa {
namespace {

namespace fs = std::filesystem;

// Both spellings are in use, and a plain file is quicker to read than its gzipped twin.
fs::path find_file(const fs::path& folder, const std::string& stem, int rank) {
  for (const char* suffix : {"", ".gz"}) {
    for (const char separator : {'-', '.'}) {
      fs::path path = folder / fmt::format("{}{}idx{}-ubyte{}", stem, separator, rank, suffix);
      std::error_code error;
      if (fs::is_regular_file(path, error)) return path;
      if (error == std::errc::permission_denied) {
        throw InputError(path.string() + ": " + error.message());
      }
    }
  }
  throw InputError(
      fmt::format("{0}-idx{1}-ubyte: no such file, nor {2}.idx{1}-ubyte, with or without .gz",
                  (folder / stem).string(), rank, stem));
}

fs::path find_images(const fs::path& path, Split split) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw InputError(path.string() + ": " + error.message());
  if (!fs::is_directory(status)) return path;
  return find_file(path, split == Split::train ? "train-images" : "t10k-images", 3);
}

fs::path find_labels(const fs::path& images) {
  const std::string name = images.filename();
  const size_t position = name.rfind("images");
  if (position == std::string::npos) {
    throw InputError(images.string() +
                     ": cannot tell where its labels are; give a folder of IDX files, or an images "
                     "file with a name such as train-images-idx3-ubyte");
  }
  return find_file(images.parent_path(), name.substr(0, position) + "labels", 1);
}

}  // namespace

std::unique_ptr<Dataset> open_dataset(const std::string& path, const DataOptions& options) {
  if (fs::is_regular_file(path) && !starts_like_idx(InputFile(path).head(4)))
    return read_table(path, options);
  const std::string images = find_images(path, options.split);
  std::optional<Labels> labels;
  if (options.labelled) {
    const std::string file = options.labels.empty() ? find_labels(images).string() : options.labels;
    labels = numbered_labels(open_idx_file(file, options.scratch), {}, options.schema);
  }
  return array_dataset(open_idx_file(images, options.scratch), std::move(labels), options.schema);
}

bool has_test_split(const std::string& path) {
  try {
    return find_images(path, Split::test) != path;
  } catch (const InputError&) {
    return false;
  }
}

std::unique_ptr<Dataset> read_idx(const std::string& path, Split split) {
  return open_dataset(path, {.split = split});
}

}  // namespace ferrule::tinyfoa
