#pragma once

#include <boost/test/unit_test.hpp>
#include <numeric>

#include "ferrule/data.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace ferrule::test {

/// A table that was written to a file and read again.
struct Table {
  explicit Table(std::string_view text, data::DataOptions options = {}) {
    const TempDir folder;
    options.on_note = [&](const std::string& note) { notes += note + "\n"; };
    data = data::open_dataset(folder.write("t.csv", text), options);
    schema = data->schema();
    std::vector<int64_t> indices(data->size());
    std::iota(indices.begin(), indices.end(), 0);
    const data::Batch batch = data->read(context(), indices);
    values = batch.samples.to_vector();
    for (const int32_t label : batch.labels.to_vector<int32_t>()) {
      labels.push_back(schema.class_names.at(label));
    }
  }

  bool noted(std::string_view text) const { return notes.find(text) != std::string::npos; }

  std::unique_ptr<data::Dataset> data;
  data::Schema schema;
  std::vector<float> values;
  std::vector<std::string> labels;
  std::string notes;
};

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result(text);
  for (size_t at = 0; (at = result.find(from, at)) != result.npos; at += to.size()) {
    result.replace(at, from.size(), to);
  }
  return result;
}

}  // namespace ferrule::test
