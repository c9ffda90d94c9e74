#include "onnx/inputs.hpp"

#include <filesystem>

#include "ferrule/hardware.hpp"

namespace ferrule::cli {
namespace {

struct InputFile {
  /// Absent if the file's own names count.
  std::optional<std::string> name;
  std::string path;
};

/// A name and a path may both have an equals sign. The model's names come first, and then a file.
InputFile parse_input(const std::string& text, const onnx::Description& model) {
  for (const onnx::ValueInfo& input : model.inputs) {
    if (text.starts_with(input.name + "=")) return {input.name, text.substr(input.name.size() + 1)};
  }
  const size_t sign = text.find('=');
  std::error_code ignored;
  if (sign == std::string::npos || std::filesystem::exists(text, ignored)) return {{}, text};
  return {text.substr(0, sign), text.substr(sign + 1)};
}

/// Reading narrows i64 to i32 if the model takes that, and every value fits.
Tensor read_for(const onnx::Description& model, const std::string& name, const TensorFile& file,
                const std::string& entry) {
  const auto declared = std::ranges::find(model.inputs, name, &onnx::ValueInfo::name);
  const bool narrows = declared != model.inputs.end() && declared->dtype == DType::i32;
  return narrows ? file.tensor(entry) : file.stored_tensor(entry);
}

}  // namespace

void OnnxInputs::declare(Options& options, const std::string& help) {
  options.add({.name = "--input",
               .value_name = "[NAME=]FILE",
               .help = help,
               .repeats = true,
               .store = [this](const std::string& text) { given_.push_back(text); }});
}

std::vector<NamedTensor> OnnxInputs::read(const Context& context,
                                          const onnx::Description& model) const {
  std::vector<NamedTensor> inputs;
  for (const std::string& text : given_) {
    const auto [name, path] = parse_input(text, model);
    std::error_code error;
    if (!name && std::filesystem::file_size(path, error) == 0) continue;
    const TensorFile file = open_tensor_file(host_context(context), path);
    if (name && file.entries().size() != 1) {
      refuse("--input: {} has {}, so it cannot be the input {}", path,
             counted(file.entries().size(), "tensor"), in_quotes(*name));
    }
    for (const TensorFile::Entry& entry : file.entries()) {
      const std::string own = name.value_or(entry.name);
      inputs.push_back({own, read_for(model, own, file, entry.name)});
    }
  }
  return inputs;
}

std::vector<std::string> OnnxInputs::paths(const onnx::Description& model) const {
  return map_to_vector(given_,
                       [&](const std::string& text) { return parse_input(text, model).path; });
}

}  // namespace ferrule::cli
