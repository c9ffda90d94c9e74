#include "model_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kVersion = 2;
/// In the order of Column::Kind.
constexpr std::array<std::string_view, 6> kColumnKinds{"unused",  "label",    "number",
                                                       "boolean", "category", "group"};
constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

void add_names(Metadata& metadata, std::string_view prefix, const std::vector<std::string>& names) {
  metadata[fmt::format("{}.count", prefix)] = std::to_string(names.size());
  for (size_t index = 0; index < names.size(); ++index) {
    metadata[fmt::format("{}.{}", prefix, index)] = names[index];
  }
}

void add_columns(Metadata& metadata, const std::vector<data::Column>& columns) {
  std::vector<std::string> kinds;
  for (const data::Column& column : columns) {
    const std::string key = fmt::format("column.{}", kinds.size());
    metadata[key] = column.name;
    if (!column.categories.empty()) add_names(metadata, key + ".category", column.categories);
    if (column.fill) metadata[key + ".fill"] = fmt::format("{}", *column.fill);
    if (!column.sentinels.empty()) metadata[key + ".sentinels"] = join(column.sentinels, ",");
    kinds.emplace_back(kColumnKinds.at(static_cast<size_t>(column.kind)));
  }
  if (!kinds.empty()) metadata["column_kinds"] = join(kinds, ",");
}

/// The oldest version whose readers know all that the file holds.
int64_t version_for(const Model& model, std::string_view format) {
  if (format == kCheckpointFormat || model.input_range().defined()) return 2;
  if (model.votes() || model.statistics().defined()) return 2;
  const Schema& schema = model.schema();
  const bool encodes = std::ranges::any_of(schema.columns, [](const data::Column& column) {
    return column.value_count() > 0 && (column.kind != data::Column::Kind::number || column.fill);
  });
  return encodes || schema.pixel_bits > 8 ? 2 : 1;
}

}  // namespace

std::string architecture_name(Architecture architecture) {
  return architecture == Architecture::fully_connected ? "fc" : "lc";
}

void FileContents::add(const std::string& name, const Shape& shape, DType dtype,
                       std::function<Tensor()> load) {
  entries.push_back({.name = name, .shape = shape, .dtype = dtype, .load = std::move(load)});
}

void FileContents::add(const std::vector<NamedParameter>& parameters) {
  for (const NamedParameter& named : parameters) {
    const Tensor& value = named.parameter;
    add(named.name, value.shape(), value.dtype(), [value] { return Tensor(value); });
  }
}

void FileContents::write(const std::string& path) const {
  write_safetensors(path, TensorFile(path, entries, metadata));
}

FileContents contents_of(const Model& model, std::string_view format) {
  const Schema& schema = model.schema();
  FileContents contents;
  contents.metadata = {{"format", std::string(format)},
                       {"version", std::to_string(version_for(model, format))},
                       {"architecture", architecture_name(model.architecture())},
                       {"widths", join(model.widths(), ",")},
                       {"sample_shape", join(schema.sample_shape, ",")},
                       {"label_name", schema.label_name}};
  if (model.votes()) contents.metadata["readout"] = "votes";
  add_names(contents.metadata, "class", schema.class_names);
  add_names(contents.metadata, "feature", schema.feature_names);
  add_columns(contents.metadata, schema.columns);
  if (schema.pixel_bits > 8) contents.metadata["pixel_bits"] = std::to_string(schema.pixel_bits);
  if (schema.window) {
    contents.metadata["window"] = std::to_string(schema.window->length);
    contents.metadata["hop"] = std::to_string(schema.window->hop);
  }
  contents.add(model.named_parameters());
  return contents;
}

ModelFile::ModelFile(const Context& context, const std::string& file, std::string_view format)
    : context_(context),
      file_(read_safetensors(context, file)),
      is_checkpoint_(format == kCheckpointFormat) {
  const auto found = file_.metadata().find("format");
  const std::string actual = found == file_.metadata().end() ? "" : found->second;
  if (actual == kCheckpointFormat && !is_checkpoint_) {
    refuse("{}: this is the checkpoint of an unfinished run; finish that with `train --resume`",
           path());
  }
  if (actual != format) {
    refuse("{}: this is not a TinyFoA {}: its metadata lacks format = {}", path(),
           is_checkpoint_ ? "checkpoint" : "model", format);
  }
  const int64_t version = integer("version", 1, kMaxSize);
  if (version > kVersion) {
    refuse("{}: its format has version {}, and this Ferrule reads up to {}; update Ferrule", path(),
           version, kVersion);
  }
}

const std::string& ModelFile::text(const std::string& key) const {
  const auto found = file_.metadata().find(key);
  if (found == file_.metadata().end()) refuse("{}: its metadata lacks {}", path(), in_quotes(key));
  return found->second;
}

int64_t ModelFile::integer(const std::string& key, int64_t min, int64_t max) const {
  const std::optional<int64_t> number = parse_number<int64_t>(text(key));
  if (number && *number >= min && *number <= max) return *number;
  refuse("{}: its metadata {} is not a whole number from {} to {}", path(), in_quotes(key), min,
         max);
}

double ModelFile::real(const std::string& key) const {
  if (const std::optional<double> number = parse_number<double>(text(key))) return *number;
  refuse("{}: its metadata {} is not a number", path(), in_quotes(key));
}

std::vector<int64_t> ModelFile::sizes(const std::string& key) const {
  std::vector<int64_t> numbers;
  for (std::string_view rest = text(key); !rest.empty();) {
    const size_t length = std::min(rest.find(','), rest.size());
    numbers.push_back(parse_number<int64_t>(rest.substr(0, length)).value_or(0));
    if (numbers.back() < 1 || numbers.back() > kMaxSize) {
      refuse("{}: its metadata {} is not a list of sizes", path(), in_quotes(key));
    }
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return numbers;
}

std::vector<std::string> ModelFile::names(const std::string& prefix) const {
  std::vector<std::string> all(integer(prefix + ".count", 0, std::ssize(file_.metadata())));
  for (size_t index = 0; index < all.size(); ++index) {
    all[index] = text(fmt::format("{}.{}", prefix, index));
  }
  return all;
}

std::vector<data::Column> ModelFile::columns() const {
  std::vector<data::Column> all;
  if (!file_.metadata().contains("column_kinds")) return all;
  for (const std::string& kind : split_text(text("column_kinds"), ',')) {
    const size_t number = std::ranges::find(kColumnKinds, kind) - kColumnKinds.begin();
    if (number == kColumnKinds.size()) {
      refuse("{}: it has a column of the unknown kind {}", path(), in_quotes(kind));
    }
    const std::string key = fmt::format("column.{}", all.size());
    all.push_back({.name = text(key), .kind = static_cast<data::Column::Kind>(number)});
    if (kind == "category") all.back().categories = names(key + ".category");
    if (!file_.metadata().contains(key + ".fill")) continue;
    const std::optional<float> fill = parse_number<float>(text(key + ".fill"));
    if (!fill || !std::isfinite(*fill)) refuse("{}: its {}.fill is not a number", path(), key);
    all.back().fill = fill;
    if (!has(key + ".sentinels")) continue;
    for (const std::string& item : split_text(text(key + ".sentinels"), ',')) {
      const std::optional<float> code = parse_number<float>(item);
      if (!code || !std::isfinite(*code) || all.back().sentinels.size() == data::kMaxSentinels) {
        refuse("{}: its {}.sentinels are not a few numbers", path(), key);
      }
      all.back().sentinels.push_back(*code);
    }
  }
  return all;
}

Tensor ModelFile::tensor(const std::string& name, const Shape& shape, DType dtype) const {
  // Mapping anew for each small tensor would parse a long header as many times.
  constexpr size_t kMostResidentBytes = size_t{256} << 10;
  if (!mapping_) mapping_ = read_safetensors(context_, file_.path());
  const Tensor stored = mapping_->tensor(name);
  resident_bytes_ += stored.byte_size();
  if (resident_bytes_ > kMostResidentBytes) {
    mapping_.reset();
    resident_bytes_ = 0;
  }
  if (stored.shape() != shape || stored.dtype() != dtype) {
    refuse("{}: tensor {} is {}, but the architecture needs {}{}", path(), in_quotes(name), stored,
           dtype, shape);
  }
  if (dtype == DType::f32 && context_.holds_values() && !std::isfinite(sum(stored).item())) {
    refuse("{}: tensor {} holds values that are not finite", path(), in_quotes(name));
  }
  return copy(stored);
}

void ModelFile::load(const std::vector<NamedParameter>& parameters) const {
  for (const auto& [name, parameter] : parameters) {
    parameter.assign(tensor(name, parameter.value().shape(), parameter.value().dtype()));
  }
}

std::shared_ptr<Model> ModelFile::read_model() const {
  const std::string& architecture = text("architecture");
  if (architecture != "fc" && architecture != "lc")
    refuse("{}: its architecture is neither fc nor lc", path());
  const bool votes = has("readout");
  if (votes && (text("readout") != "votes" || architecture != "fc")) {
    refuse("{}: its readout {} is unknown for {}", path(), in_quotes(text("readout")),
           architecture);
  }
  const std::vector<int64_t> widths = sizes("widths");
  const std::vector<int64_t> sample_shape = sizes("sample_shape");
  Schema schema{.class_names = names("class"),
                .feature_names = names("feature"),
                .label_name = text("label_name"),
                .columns = columns()};
  if (file_.metadata().contains("pixel_bits")) schema.pixel_bits = integer("pixel_bits", 8, 16);
  if (has("window")) {
    schema.window = {integer("window", 2, data::kMaxWindowRows), integer("hop", 1, kMaxSize)};
  }
  if (std::ssize(widths) > kMaxLayers) {
    refuse("{}: it has {} layers, and the limit is {}", path(), widths.size(), kMaxLayers);
  }
  if (widths.empty() || widths.size() > file_.entries().size()) {
    refuse("{}: it has {} layers in {} tensors", path(), widths.size(), file_.entries().size());
  }

  std::shared_ptr<Model> model;
  try {
    schema.sample_shape = Shape(sample_shape);
    model = std::make_shared<Model>(
        context_, schema,
        architecture == "fc" ? Architecture::fully_connected : Architecture::locally_connected,
        votes ? Readout::votes : Readout::fixed);
    for (const int64_t width : widths) model->add_layer(width);
    if (file_.contains("input.limits")) {
      set_limits(model->input(), context_.zeros({group_count(schema.sample_shape), 2}));
    }
    if (file_.contains("input.range")) {
      model->set_input_range(context_.zeros(model->input_range_shape()));
    }
    if (file_.contains("classes.statistics")) {
      model->set_statistics({Parameter::buffer(context_.zeros({schema.class_count()})),
                             Parameter::buffer(context_.zeros(model->statistics_shape()))});
    }
  } catch (const InputError& error) {
    refuse("{}: {}", path(), error.what());
  }
  if (!schema.feature_names.empty() &&
      schema.sample_shape != Shape{std::ssize(schema.feature_names)}) {
    refuse("{}: its feature names do not match its sample shape", path());
  }
  if ((!schema.columns.empty() || schema.window) &&
      (schema.value_count() != schema.sample_shape.element_count() ||
       schema.reading_count() > data::kMaxSampleValues)) {
    refuse("{}: its columns do not match its sample shape", path());
  }
  const std::vector<NamedParameter> parameters = model->named_parameters();
  load(parameters);
  for (int64_t index = 0; index < model->layer_count() && context_.holds_values(); ++index) {
    // A layer divides by it.
    const double scale = model->binary_layer(index).weight_scale().value().item();
    if (scale <= 0) {
      refuse("{}: tensor {} is {}, but a scale must be above 0", path(),
             in_quotes(fmt::format("layer{}.weight_scale", index)), scale);
    }
  }
  if (model->statistics().defined() && context_.holds_values()) {
    constexpr float kMostSamples = 1e15;
    for (const float size : model->statistics().sizes.value().to_vector()) {
      if (size >= 0 && size <= kMostSamples) continue;
      refuse("{}: tensor \"classes.sizes\" holds {}, which is no number of samples", path(), size);
    }
  }
  if (!is_checkpoint_ && parameters.size() != file_.entries().size()) {
    refuse("{}: it has {} tensors, but its architecture uses only {}", path(),
           file_.entries().size(), parameters.size());
  }
  return model;
}

}  // namespace ferrule::tinyfoa
