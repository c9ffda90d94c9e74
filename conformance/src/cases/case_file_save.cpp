#include <cmath>
#include <filesystem>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "cases/case_file.hpp"
#include "cases/case_file_contents.hpp"
#include "io/tensor_bytes.hpp"

namespace ferrule::conformance {
namespace {

constexpr size_t kMaxStemLength = 120;

std::string layout_json(const Sample& sample) {
  const auto list = [](const Dims& dims) { return Json::array_t(dims.begin(), dims.end()); };
  Json layout{{"result.shape", list(sample.result.shape)},
              {"result.dtype", to_string(sample.result.dtype)}};
  if (sample.result_strides) layout["result.strides"] = list(*sample.result_strides);
  for (size_t index = 0; index < sample.inputs.size(); ++index) {
    const detail::TensorState& input = detail::state_of(sample.inputs[index]);
    layout[fmt::format("in.{}.strides", index)] = list(input.strides);
    layout[fmt::format("in.{}.offset", index)] = input.byte_offset;
  }
  if (sample.in_place) layout["in_place"] = true;
  if (sample.differentiable) layout["differentiable"] = true;
  return layout.dump();
}

/// Safe in any file system, and in a shell without quotes.
std::string file_stem(const std::string& name) {
  std::string stem = name.substr(0, kMaxStemLength);
  for (char& letter : stem) {
    if (!is_ascii_alphanumeric(letter)) letter = '_';
  }
  return stem.empty() ? "case" : stem;
}

/// FNV-1a. As part of the name, it keeps different failures apart, even between processes, while a
/// repeated failure leaves one file.
uint64_t digest(const std::vector<NamedTensor>& tensors, const Metadata& metadata) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto add = [&](std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes)
      hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  };
  const auto add_text = [&](const std::string& text) { add(std::as_bytes(std::span(text))); };
  for (const auto& [key, value] : metadata) add_text(key + value);
  for (const auto& [name, tensor] : tensors) {
    add_text(name + to_string(tensor));
    detail::stream_bytes(tensor, add);
  }
  return hash;
}

}  // namespace

std::string save_case(const std::string& folder, const std::string& name, const Sample& sample,
                      const std::vector<Expectation>& expected) {
  std::vector<NamedTensor> tensors;
  tensors.reserve(sample.inputs.size() + 2 * expected.size());
  for (size_t index = 0; index < sample.inputs.size(); ++index) {
    tensors.push_back({fmt::format("in.{}", index), sample.inputs[index]});
  }
  double largest_bound = 0;
  for (size_t index = 0; index < expected.size(); ++index) {
    const Tensor& values = expected[index].values;
    const std::vector<double>& bounds = expected[index].bounds;
    tensors.push_back({fmt::format("out.{}", index), values});
    if (bounds.empty()) continue;
    tensors.push_back(
        {fmt::format("bounds.{}", index),
         detail::from_bytes(values.context(), {{std::ssize(bounds), sizeof(double)}, DType::u8},
                            std::as_bytes(std::span(bounds)))});
    for (const double bound : bounds) {
      if (std::isfinite(bound)) largest_bound = std::max(largest_bound, bound);
    }
  }
  Metadata metadata{{"op", sample.op->name},
                    {"attrs", attributes_json(sample)},
                    {"rtol", "0.0"},
                    {"atol", json_number(largest_bound)},
                    {"format_version", std::string(kCaseFormatVersion)},
                    {"level", "slot"},
                    {"layout", layout_json(sample)}};
  if (sample.refused) metadata.emplace("error", "true");

  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) refuse("{}: cannot make this folder for failed cases: {}", folder, error.message());
  std::string path =
      std::filesystem::path(folder) /
      fmt::format("{}-{:016x}{}", file_stem(name), digest(tensors, metadata), kCaseSuffix);
  // The name follows from the contents, so a case that is there already is this one.
  if (std::filesystem::exists(path) && !std::filesystem::is_empty(path)) {
    blame(path + " is in the way", [&] { return describe_case_file(path); });
  }
  write_safetensors(path, tensors, metadata);
  return path;
}

}  // namespace ferrule::conformance
