#include "folder.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/refuse.hpp"
#include "base/text_file.hpp"

namespace ferrule::speech {
namespace {

bool holds(const std::string& folder, const char* name) {
  std::error_code ignored;
  return std::filesystem::is_directory(folder, ignored) &&
         is_present(std::filesystem::path(folder) / name);
}

std::string description_of(const std::string& path, ModelKind kind) {
  if (kind == ModelKind::whisper) return "this is Whisper, which only transcribes";
  if (kind == ModelKind::voxtral) return "this is a Voxtral that listens and does not speak";
  if (kind == ModelKind::voxtral_tts) return "this is Voxtral TTS, which only speaks";
  std::error_code ignored;
  if (!is_present(path)) return "there is no such folder";
  if (!std::filesystem::exists(path, ignored)) return "this is a link to nothing";
  if (!std::filesystem::is_directory(path, ignored)) return "this is a file";
  if (!holds(path, "config.json")) return "this folder has no config.json";
  return "this model's type is " + in_quotes(read_settings(path).text("model_type"));
}

}  // namespace

Config read_settings(const std::string& folder) {
  return Config::read(folder, holds(folder, "config.json") ? "config.json" : "params.json");
}

ModelKind kind_of(const std::string& path) {
  if (!holds(path, "config.json") && !holds(path, "params.json")) return ModelKind::other;
  const Config settings = read_settings(path);
  const std::string type = settings.text("model_type");
  if (type == "voxtral_tts") return ModelKind::voxtral_tts;
  if (!holds(path, "config.json")) {
    const bool has_codec = settings.section("multimodal").has("audio_tokenizer_args");
    return has_codec ? ModelKind::voxtral_tts : ModelKind::other;
  }
  if (type == "whisper") return ModelKind::whisper;
  return type == "voxtral" ? ModelKind::voxtral : ModelKind::other;
}

ModelKind require_kind(const std::string& path, std::initializer_list<ModelKind> kinds,
                       std::string_view wanted) {
  const ModelKind kind = kind_of(path);
  if (std::ranges::count(kinds, kind) != 0) return kind;
  refuse("{}: {}; name {}", path, description_of(path, kind), wanted);
}

const TensorFile::Entry* find_entry(const std::vector<TensorFile>& files, std::string_view name) {
  const auto file =
      std::ranges::find_if(files, [&](const TensorFile& each) { return each.contains(name); });
  return file == files.end() ? nullptr : &file->entry(name);
}

void map_weights(const std::string& folder, const nn::Layer& network,
                 const std::vector<TensorFile>& files, std::vector<Rename> renames,
                 std::vector<std::string> ignored) {
  const LoadReport report = load_weights(network.eval().freeze(), files,
                                         {.renames = std::move(renames),
                                          .ignore = std::move(ignored),
                                          .strict = false,
                                          .keep_stored_dtypes = true});
  const auto check = [&](const std::vector<std::string>& names, const std::string& problem) {
    if (names.empty()) return;
    refuse("{}: the tensor {}{} {}", folder, in_quotes(names.front()),
           names.size() > 1 ? fmt::format(" (and {} more)", names.size() - 1) : "", problem);
  };
  if (!report.mismatched.empty()) {
    check(report.mismatched,
          fmt::format("does not hold floats of the shape {}, which the model's settings give it",
                      network.parameter(report.mismatched.front()).value().shape()));
  }
  check(report.missing, "is missing");
  check(report.unused, "is unused, and to ignore it may give wrong output");
  for (const Parameter& parameter : network.parameters()) {
    if (parameter.value().rank() == 1) parameter.assign(cast(parameter, DType::f32));
  }
}

void require_values(const Context& context) {
  if (!context.holds_values())
    refuse("this backend holds no values; a dry run is what plan is for");
}

std::vector<float> checked_values(const std::string& folder, const Tensor& result) {
  std::vector<float> values = result.to_vector();
  check_mapped_files();
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) {
    refuse("{}: the model computes NaN, so its weights may be damaged", folder);
  }
  return values;
}

}  // namespace ferrule::speech
