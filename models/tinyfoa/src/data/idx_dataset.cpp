#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <utility>

#include "data/idx_file.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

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

template <class T>
double load(const IdxArray& array, int64_t index) {
  T value{};
  std::memcpy(&value, array.bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

double element(const IdxArray& array, int64_t index) {
  if (array.dtype == DType::u8) return load<uint8_t>(array, index);
  if (array.dtype == DType::i8) return load<int8_t>(array, index);
  return array.dtype == DType::i32 ? load<int32_t>(array, index) : load<float>(array, index);
}

std::vector<int32_t> read_labels(const std::string& path) {
  const IdxArray array = read_idx_file(path);
  if (array.shape.rank() != 1) {
    throw InputError(fmt::format("{}: labels have one dimension, but its shape is {}", path,
                                 to_string(array.shape)));
  }
  std::vector<int32_t> labels(array.shape[0]);
  for (int64_t index = 0; index < array.shape[0]; ++index) {
    const double label = element(array, index);
    if (label < 0 || label >= kMaxClasses || label != std::floor(label)) {
      throw InputError(fmt::format("{}: label {} is {}, but must be a whole number from 0 to {}",
                                   path, index, label, kMaxClasses - 1));
    }
    labels[index] = static_cast<int32_t>(label);
  }
  return labels;
}

}  // namespace

std::unique_ptr<Dataset> read_idx(const std::string& path, Split split) {
  const std::string images_path = find_images(path, split);
  const std::string labels_path = find_labels(images_path);
  std::vector<int32_t> labels = read_labels(labels_path);
  IdxArray images = read_idx_file(images_path);
  if (images.shape.rank() < 2) {
    throw InputError(fmt::format("{}: samples need two dimensions or more, but its shape is {}",
                                 images_path, to_string(images.shape)));
  }
  if (images.bytes.empty()) {
    throw InputError(
        fmt::format("{}: it holds no data; its shape is {}", images_path, to_string(images.shape)));
  }
  if (images.shape[0] != std::ssize(labels)) {
    throw InputError(fmt::format("{} has {} samples, but {} has {} labels", images_path,
                                 images.shape[0], labels_path, labels.size()));
  }
  const Shape sample_shape(std::span(images.shape.begin() + 1, images.shape.end()));
  return dataset_in_memory(images_path, sample_shape, images.dtype, std::move(images.bytes),
                           std::move(labels));
}

}  // namespace ferrule::tinyfoa
