#pragma once

#include "arrays/stored_array.hpp"
#include "ferrule/data.hpp"

namespace ferrule::data {

inline constexpr size_t kMaxLabelBytes = 256;

/// Labels that stay in their file.
struct Labels {
  std::string path;
  int64_t count = 0;
  std::vector<std::string> class_names;
  /// A sample's index into class_names.
  std::function<int32_t(int64_t)> class_of;
};

/// With its accents in one form, whichever system wrote them. A name that is too long, or is not
/// UTF-8, which a model file cannot hold, is an InputError about `path`.
std::string class_name(std::string_view name, const std::string& path);

struct Numbering {
  /// What each number is called, and the file that says so. Without names it is called by itself.
  std::vector<std::string> names;
  std::string names_path;
  /// Whether every number from 0 to the largest is a class, or only those that occur, which may
  /// then be negative too.
  bool from_zero = true;
};

/// Checks an array of whole numbers, [n] or [n, 1], or of one-hot rows. The classes are the
/// schema's, if it has one for each label that occurs: by name, or else by position where just one
/// side has names.
Labels numbered_labels(StoredArray array, const Numbering& numbering,
                       const std::optional<Schema>& schema);

}  // namespace ferrule::data
