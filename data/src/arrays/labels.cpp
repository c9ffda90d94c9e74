#include "arrays/labels.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "base/refuse.hpp"
#include "base/unicode.hpp"

namespace ferrule::data {
namespace {

// From each number that occurs to its class.
using Meaning = std::map<int32_t, int32_t>;

int32_t one_hot_position(const StoredArray& array, int64_t row) {
  const std::vector<double> values = array.row_values(row);
  const auto one = std::ranges::find(values, 1.0);
  if (one == values.end() || std::ranges::count(values, 0.0) + 1 != std::ssize(values)) {
    refuse(
        "{}: labels have one dimension or are one-hot, but its shape is {} and row {} is not a "
        "single 1 among zeros",
        array.path, array.shape, row);
  }
  return static_cast<int32_t>(one - values.begin());
}

bool is_one_hot(const StoredArray& array) { return array.shape.rank() == 2 && array.shape[1] > 1; }

Meaning numbers_in(const StoredArray& array, const Numbering& numbering) {
  int32_t highest = numbering.from_zero ? kMaxClasses - 1 : std::numeric_limits<int32_t>::max();
  const int32_t lowest = numbering.from_zero ? 0 : -highest;
  if (!numbering.names.empty()) highest = static_cast<int32_t>(numbering.names.size()) - 1;
  Meaning numbers;
  const auto add = [&](int64_t index, double label) {
    if (label != std::floor(label) || label < lowest || label > highest) {
      refuse("{}: label {} is {}, but must be a whole number from {} to {}{}", array.path, index,
             label, lowest, highest,
             numbering.names.empty() ? "" : " to have a name in " + numbering.names_path);
    }
    numbers.try_emplace(static_cast<int32_t>(label));
    if (std::ssize(numbers) > kMaxClasses) {
      refuse("{}: it has more than {} different labels", array.path, kMaxClasses);
    }
  };
  if (is_one_hot(array)) {
    for (int64_t row = 0; row < array.rows(); ++row) add(row, one_hot_position(array, row));
  } else {
    array.scan([&](int64_t first, std::span<const double> labels) {
      for (const double label : labels) add(first++, label);
    });
  }
  return numbers;
}

std::string name_of(int32_t number, const Numbering& numbering) {
  return numbering.names.empty() ? std::to_string(number) : numbering.names[number];
}

bool match_by_name(Meaning& meaning, const Numbering& numbering, const Schema& schema) {
  std::map<std::string_view, int32_t> known;
  for (int32_t label = 0; label < schema.class_count(); ++label) {
    known.emplace(schema.class_names[label], label);
  }
  for (auto& [number, label] : meaning) {
    const auto found = known.find(name_of(number, numbering));
    if (found == known.end()) return false;
    label = found->second;
  }
  return true;
}

bool match(Meaning& meaning, const Numbering& numbering, const Schema& schema) {
  if (match_by_name(meaning, numbering, schema)) return true;
  const bool numbered = std::ranges::all_of(schema.class_names, [](const std::string& name) {
    return name.find_first_not_of("-0123456789") == std::string::npos;
  });
  if (numbered) return match_by_name(meaning, {}, schema);
  if (!numbering.names.empty()) return false;
  for (auto& [number, label] : meaning) {
    if (number < 0 || number >= schema.class_count()) return false;
    label = number;
  }
  return true;
}

std::vector<std::string> own_classes(Meaning& meaning, const Numbering& numbering, bool from_zero) {
  if (from_zero && !meaning.empty()) {
    const int32_t count =
        std::max(meaning.rbegin()->first + 1, static_cast<int32_t>(numbering.names.size()));
    for (int32_t number = 0; number < count; ++number) meaning.try_emplace(number);
  }
  std::vector<std::string> names;
  for (auto& [number, label] : meaning) {
    label = static_cast<int32_t>(names.size());
    names.push_back(name_of(number, numbering));
  }
  return names;
}

}  // namespace

std::string class_name(std::string_view name, const std::string& path) {
  if (!is_utf8(name)) refuse("{}: a class's name is not UTF-8; rename it", path);
  std::string composed = to_nfc(name);
  if (composed.size() > kMaxLabelBytes) {
    refuse("{}: the class {} is longer than the limit of {} bytes", path, in_quotes(composed),
           kMaxLabelBytes);
  }
  return composed;
}

Labels numbered_labels(StoredArray array, const Numbering& numbering,
                       const std::optional<Schema>& schema) {
  const Shape& shape = array.shape;
  if (shape.rank() != 1 && (shape.rank() != 2 || shape[1] < 1 || shape[1] > kMaxClasses)) {
    refuse("{}: labels have one dimension or are one-hot, but its shape is {}", array.path, shape);
  }
  Meaning meaning = numbers_in(array, numbering);
  Labels labels{.path = array.path, .count = array.rows()};
  // Where the schema lacks a class, only those that occur are kept, so that the right one is
  // blamed.
  labels.class_names = schema && match(meaning, numbering, *schema)
                           ? schema->class_names
                           : own_classes(meaning, numbering, numbering.from_zero && !schema);
  labels.class_of = [array = std::move(array), meaning = std::move(meaning)](int64_t row) {
    const double number =
        is_one_hot(array) ? one_hot_position(array, row) : array.row_values(row)[0];
    const auto found = meaning.find(static_cast<int32_t>(std::lround(number)));
    if (found == meaning.end()) throw Error(array.path + ": it has changed since it was opened");
    return found->second;
  };
  return labels;
}

}  // namespace ferrule::data
