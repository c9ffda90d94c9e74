#pragma once

#include "ferrule/data.hpp"

namespace ferrule::data {

enum class Format { idx, npy, cifar, images, table };

struct Source {
  Format format;
  /// One file of samples or folder of images. Only CIFAR has several.
  std::vector<std::string> paths;
  /// Whether a name such as "train" or "t10k" chose it in its folder.
  bool is_split = false;
};

/// By its content, or else by its name, so that a damaged file is refused as what it claims to be.
Format format_of_file(const std::string& path);

/// The samples of a split, or all samples where the path has no splits.
Source locate(const std::string& path, Split split, bool labelled);

/// The labels that lie beside an IDX or .npy file of samples, under a name that matches it.
std::string labels_beside(const std::string& samples_path, Format format);

}  // namespace ferrule::data
