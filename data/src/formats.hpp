#pragma once

#include "arrays/labels.hpp"

namespace ferrule::data {

/// Checks every value once, and then reads each sample from its file when it is asked for. Images
/// get their channels first, and flat samples get the schema's shape. Without labels, which needs
/// a schema, the array may also be one sample.
std::unique_ptr<Dataset> array_dataset(StoredArray samples, std::optional<Labels> labels,
                                       const std::optional<Schema>& schema);

/// Files that together hold one split of CIFAR-10 or CIFAR-100.
std::unique_ptr<Dataset> read_cifar(const std::vector<std::string>& batches,
                                    const DataOptions& options);
bool has_cifar_size(uint64_t file_size);

/// A folder with a folder for each class. Without labels, any folder of images, or one image.
std::unique_ptr<Dataset> read_images(const std::string& path, const DataOptions& options);

/// Reads a CSV or TSV file, which is what a file of no other known kind is taken for.
std::unique_ptr<Dataset> read_table(const std::string& path, const DataOptions& options);

inline constexpr std::string_view kNpySignature = "\x93NUMPY";
StoredArray open_npy_file(const std::string& path, const std::string& scratch_folder);
/// Numbers, one-hot rows or strings.
Labels read_npy_labels(const std::string& path, const DataOptions& options);

}  // namespace ferrule::data
