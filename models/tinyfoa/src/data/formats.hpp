#pragma once

#include "data/labels.hpp"

namespace ferrule::tinyfoa {

/// Files that together hold one split of CIFAR-10 or CIFAR-100.
std::unique_ptr<Dataset> read_cifar(const std::vector<std::string>& batches,
                                    const DataOptions& options);
bool has_cifar_size(uint64_t file_size);

/// A folder with a folder for each class. Without labels, any folder of images, or one image.
std::unique_ptr<Dataset> read_images(const std::string& path, const DataOptions& options);

inline constexpr std::string_view kNpySignature = "\x93NUMPY";
StoredArray open_npy_file(const std::string& path, const std::string& scratch_folder);
/// Numbers, one-hot rows or strings.
Labels read_npy_labels(const std::string& path, const DataOptions& options);

}  // namespace ferrule::tinyfoa
