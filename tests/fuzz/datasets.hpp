#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "ferrule/data.hpp"
#include "ferrule/ops.hpp"
#include "fuzz/harness.hpp"

// What the fuzzers of TinyFoA's data share.
namespace ferrule::fuzz {

/// Removes the first byte, which chooses among a fuzzer's options. 0 if there is none.
inline uint8_t take_byte(std::string_view& bytes) {
  if (bytes.empty()) return 0;
  const auto first = static_cast<uint8_t>(bytes.front());
  bytes.remove_prefix(1);
  return first;
}

/// Removes a length byte and up to that many more, and returns those.
inline std::string_view take_part(std::string_view& bytes) {
  const size_t length = take_byte(bytes);
  const std::string_view part = bytes.substr(0, length);
  bytes.remove_prefix(part.size());
  return part;
}

inline std::string as_part(const std::string& bytes) {
  return static_cast<char>(bytes.size()) + bytes;
}

/// By the lowest two bits: for training, for a network with named or numbered classes, or for
/// prediction.
inline data::DataOptions purpose(uint8_t choice, data::Schema schema) {
  choice %= 4;
  if (choice == 0) return {};
  schema.class_names = choice == 2 ? std::vector<std::string>{"0", "1", "7"}
                                   : std::vector<std::string>{"idle", "run", "walk"};
  data::DataOptions options;
  options.schema = std::move(schema);
  options.labelled = choice != 3;
  return options;
}

struct Contents {
  std::vector<float> values;
  /// Each sample's class.
  std::vector<std::string> labels;
};

/// Reads the first samples, and checks what the trainer relies on.
inline Contents checked_contents(const data::Dataset& data) {
  constexpr int64_t kMostSamples = 256;
  const std::vector<std::string>& names = data.schema().class_names;
  require(data.size() > 0 && data.sample_shape().element_count() > 0, "there are values");
  require(data.class_count() <= data::kMaxClasses, "the classes are within their limit");
  // Numbering thousands of classes is slow enough without this.
  if (data.class_count() <= kMostSamples) {
    require(std::set(names.begin(), names.end()).size() == names.size(), "the classes differ");
  }
  require(!data.describe(data.size() - 1).empty(), "a sample has a source");

  std::vector<int64_t> indices(std::min(data.size(), kMostSamples));
  std::iota(indices.begin(), indices.end(), 0);
  const data::Batch batch = data.read(reference(), indices);
  Contents contents{.values = cast(batch.samples, DType::f32).to_vector()};
  require(std::ranges::all_of(contents.values, [](float value) { return std::isfinite(value); }),
          "the values are finite");
  for (const int32_t label : batch.labels.to_vector<int32_t>()) {
    contents.labels.push_back(names.at(label));
  }
  return contents;
}

}  // namespace ferrule::fuzz
