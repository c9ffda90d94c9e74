#include <algorithm>
#include <bit>

#include "base/ranges.hpp"
#include "base/text.hpp"
#include "c_parts.hpp"
#include "export/c_program.hpp"
#include "export/c_text.hpp"
#include "layers/standardize.hpp"
#include "model.hpp"

namespace ferrule::tinyfoa {
namespace {

void add_channels(CProgram& program, const Schema& schema) {
  const auto channels = map_to_vector(sample_columns(schema), [&](const data::Column& column) {
    const std::string start = fmt::format("{}, {}, {}", column.categories.size(),
                                          column.fill ? 1 : 0, c_float(column.fill.value_or(0)));
    if (!schema.window) return "{" + start + "}";
    const std::string codes = join(map_to_vector(column.sentinels, c_float));
    return fmt::format("{{{}, {}, {{{}}}}}", start, column.sentinels.size(),
                       codes.empty() ? "0" : codes);
  });
  const size_t fields = schema.window ? 4 + data::kMaxSentinels : 3;
  program.list(fmt::format("static const Channel channel_table[{}]", channels.size()), channels,
               channels.size() * fields * sizeof(float));
  program.use({c_parts::kAllValid, 140});
  program.step("if (!all_valid(sample, {}, channel_table, {})) return -1;", schema.reading_count(),
               channels.size());
}

/// Returns where the sample's values then are.
std::string add_encoding(CProgram& program, const Schema& schema, const std::string& features) {
  const std::vector<data::Column> columns = sample_columns(schema);
  if (schema.window) {
    const int64_t padded = std::bit_ceil(static_cast<uint64_t>(schema.window->length));
    program.use({c_parts::kWindowFeatures, 2300});
    add_channels(program, schema);
    program.step("const Readings window = {{sample, {}, {}, channel_table, {}, {}}};",
                 schema.window->length, columns.size(), padded,
                 program.buffer("float", "workspace", 2 * padded));
    program.step("window_features(&window, {});", features);
    return features;
  }
  if (std::ranges::all_of(columns, [](const auto& column) { return column.value_count() == 1; })) {
    program.use({c_parts::kAllFinite, 40});
    program.step("if (!all_finite(sample, {})) return -1;", schema.reading_count());
    return "sample";
  }
  program.use({c_parts::kEncodeRow, 120});
  add_channels(program, schema);
  program.step("encode_row(sample, channel_table, {}, {});", columns.size(), features);
  return features;
}

}  // namespace

std::vector<data::Column> sample_columns(const Schema& schema) {
  std::vector<data::Column> columns = schema.columns;
  std::erase_if(columns, [](const data::Column& column) { return column.value_count() == 0; });
  // A model of release 1.0 has only the names.
  if (!schema.columns.empty()) return columns;
  for (const std::string& name : schema.feature_names) columns.push_back({.name = name});
  return columns;
}

std::string add_input_steps(CProgram& program, const Model& model) {
  const Schema& schema = model.schema();
  const int64_t count = schema.sample_shape.element_count();
  const std::string features = program.buffer("float", "features", count);
  const std::string values = add_encoding(program, schema, features);

  const nn::Layer& input = model.input();
  const int64_t groups = group_count(schema.sample_shape);
  const std::string limits =
      limits_of(input).defined() ? program.floats("input_limits", limits_of(input)) : "0";
  const std::string mean = program.floats("input_mean", input.parameter("mean"));
  const std::string deviation = program.floats("input_deviation", input.parameter("deviation"));
  program.use({c_parts::kStandardize, 80});
  program.step("standardize({}, {}, {}, {}, {}, {}, {});", values, groups, count / groups, limits,
               mean, deviation, features);
  return features;
}

}  // namespace ferrule::tinyfoa
