#include "log/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/refuse.hpp"
#include "log/window_features.h"

namespace ferrule::data {
namespace {

static_assert(MAX_SENTINELS == kMaxSentinels);

int64_t padded(int64_t rows) { return std::bit_ceil(static_cast<uint64_t>(rows)); }

std::vector<const Column*> read_columns(const Schema& schema) {
  std::vector<const Column*> columns;
  for (const Column& column : schema.columns) {
    if (column.value_count() > 0) columns.push_back(&column);
  }
  return columns;
}

/// In the order of add_channel().
void name_channel(std::span<const Column* const> columns, int64_t rows, std::vector<Feature>& all) {
  const Column& column = *columns.front();
  const auto add = [&](std::string_view what, bool has_unit = false) {
    all.push_back({fmt::format("{}:{}", column.name, what), has_unit});
  };
  if (column.fill) add("missing");
  for (const char* level : {"min", "quartile 1", "median", "quartile 3", "max", "mean"}) {
    add(level, column.kind == Column::Kind::number);
  }
  for (const char* shape : {"spread", "skew", "flatness", "lean", "slow lean"}) add(shape);
  for (int64_t lag = 1; 2 * lag <= rows; lag *= 2) add(fmt::format("change {}", lag));
  int partners = 0;
  for (const Column* other : columns.subspan(1)) {
    if (other->kind == Column::Kind::category) continue;
    add("with " + other->name);
    add("ahead of " + other->name);
    if (++partners == MAX_PARTNERS) break;
  }
  for (int64_t end = 1; 2 * end <= padded(rows); end = next_band_end(end)) {
    add(fmt::format("band {}", end));
  }
}

void check_reading(const Column& column, float value, size_t index) {
  const bool is_number = column.kind == Column::Kind::number;
  const size_t choices = std::max<size_t>(2, column.categories.size());
  if (is_number ? std::isfinite(value) || (column.fill && std::isnan(value))
                : value >= 0 && value < static_cast<float>(choices) && value == std::floor(value)) {
    return;
  }
  refuse("sample_from: reading {} is {}, but its column {} holds {}", index, value,
         in_quotes(column.name),
         is_number ? "finite numbers" : fmt::format("whole numbers from 0 to {}", choices - 1));
}

}  // namespace

std::vector<Feature> features_of(const Schema& schema) {
  const std::vector<const Column*> columns = read_columns(schema);
  std::vector<Feature> all;
  for (size_t index = 0; index < columns.size(); ++index) {
    const Column& column = *columns[index];
    if (column.kind == Column::Kind::category) {
      for (const std::string& name : column.categories) all.push_back({column.name + "=" + name});
    } else if (schema.window) {
      name_channel(std::span(columns).subspan(index), schema.window->length, all);
    } else {
      all.push_back({column.name, column.kind == Column::Kind::number});
      if (column.value_count() == 2) all.push_back({column.name + "="});
    }
  }
  return all;
}

struct Encoder::Workspace {
  std::vector<Channel> channels;
  std::vector<float> values;
};

Encoder::Encoder(const Schema& schema)
    : schema_(schema),
      workspace_(std::make_unique<Workspace>()),
      sample_(schema.sample_shape.element_count()) {
  if (schema.columns.empty() ? schema.window.has_value()
                             : schema.value_count() != std::ssize(sample_)) {
    refuse("the schema's columns do not give samples of its shape {}", schema.sample_shape);
  }
  if (!schema.window) return;
  if (schema.window->length < 2) refuse("the schema's window must have at least 2 rows");
  workspace_->values.resize(2 * padded(schema.window->length));
  for (const Column* column : read_columns(schema)) {
    const int sentinels = std::min(column->sentinels.size(), kMaxSentinels);
    workspace_->channels.push_back({.categories = std::ssize(column->categories),
                                    .has_fill = column->fill ? 1 : 0,
                                    .fill = column->fill.value_or(0),
                                    .sentinel_count = sentinels});
    std::copy_n(column->sentinels.begin(), sentinels, workspace_->channels.back().sentinels);
  }
}

Encoder::~Encoder() = default;

std::span<const float> Encoder::operator()(std::span<const float> readings) {
  if (schema_.columns.empty()) return readings;
  if (schema_.window) {
    const Readings window{.readings = readings.data(),
                          .rows = schema_.window->length,
                          .columns = std::ssize(workspace_->channels),
                          .channels = workspace_->channels.data(),
                          .padded = padded(schema_.window->length),
                          .work = workspace_->values.data()};
    window_features(&window, sample_.data());
    return sample_;
  }
  auto reading = readings.begin();
  auto out = sample_.begin();
  for (const Column& column : schema_.columns) {
    if (column.value_count() == 0) continue;
    const float value = *reading++;
    if (column.kind == Column::Kind::category) {
      for (int64_t k = 0; k < column.value_count(); ++k) *out++ = value == static_cast<float>(k);
      continue;
    }
    *out++ = column.fill && std::isnan(value) ? *column.fill : value;
    if (column.value_count() == 2) *out++ = std::isnan(value);
  }
  return sample_;
}

std::vector<float> sample_from(const Schema& schema, std::span<const float> readings) {
  Encoder encode(schema);
  const std::vector<const Column*> columns = read_columns(schema);
  if (std::ssize(readings) != schema.reading_count()) {
    refuse("sample_from: a sample takes {} readings, not {}", schema.reading_count(),
           readings.size());
  }
  for (size_t index = 0; index < readings.size() && !columns.empty(); ++index) {
    check_reading(*columns[index % columns.size()], readings[index], index);
  }
  const std::span<const float> sample = encode(readings);
  return {sample.begin(), sample.end()};
}

}  // namespace ferrule::data
