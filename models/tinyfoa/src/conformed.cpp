#include "conformed.hpp"

#include <map>

#include "base/refuse.hpp"
#include "ferrule/ops.hpp"

namespace ferrule::tinyfoa {
namespace {

/// How each column that gives values does so.
auto encodings_of(const Schema& schema) {
  std::vector<std::pair<std::vector<std::string>, std::optional<float>>> all;
  for (const data::Column& column : schema.columns) {
    if (column.value_count() > 0) all.emplace_back(column.categories, column.fill);
  }
  return all;
}

}  // namespace

Conformed::Conformed(const Dataset& data, Schema schema) : data_(data), schema_(std::move(schema)) {
  const Schema& own = data.schema();
  if (data.size() < 1) refuse("{}: it has no samples", data.name());
  const auto rows_of = [](const Schema& of) { return of.window ? of.window->length : 1; };
  if (!own.columns.empty() && !schema_.columns.empty() &&
      (encodings_of(own) != encodings_of(schema_) || rows_of(own) != rows_of(schema_))) {
    refuse(
        "{}: its columns are not encoded as the network's are; open it with the network's schema "
        "in DataOptions::schema",
        data.name());
  }
  if (own.sample_shape != schema_.sample_shape) {
    refuse("{}: its samples have shape {}, but the network's have {}", data.name(),
           own.sample_shape, schema_.sample_shape);
  }
  if (!own.feature_names.empty() && !schema_.feature_names.empty() &&
      own.feature_names != schema_.feature_names) {
    refuse("{}: its columns are {}, but the network's are {}", data.name(),
           quoted_list(own.feature_names), quoted_list(schema_.feature_names));
  }
  if (own.class_names == schema_.class_names) return;
  std::map<std::string_view, int32_t> known;
  for (int32_t label = 0; label < schema_.class_count(); ++label) {
    known.emplace(schema_.class_names[label], label);
  }
  for (const std::string& name : own.class_names) {
    const auto found = known.find(name);
    if (found == known.end()) {
      refuse("{}: it has the class {}, but the network knows only {}", data.name(), in_quotes(name),
             quoted_list(schema_.class_names));
    }
    classes_.push_back(found->second);
  }
}

Batch Conformed::read(const Context& context, std::span<const int64_t> indices) const {
  Batch batch = data_.read(context, indices);
  if (!classes_.empty()) {
    batch.labels = index_select(context.from_data({std::ssize(classes_)}, classes_), batch.labels);
  }
  return batch;
}

}  // namespace ferrule::tinyfoa
