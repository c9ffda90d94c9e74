#include "loading/weights.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace ferrule::language {
namespace {

/// Such as "the tensor 'a' (and 2 more)".
std::string first_of(const std::vector<std::string>& names) {
  return fmt::format("the tensor {}{}", in_quotes(names.front()),
                     names.size() > 1 ? fmt::format(" (and {} more)", names.size() - 1) : "");
}

}  // namespace

void map_weights(const std::string& path, const std::vector<NamedParameter>& parameters,
                 const std::vector<TensorFile>& files, const std::vector<std::string>& ignored) {
  // The report is as strict, and makes a shorter message for the user of a model.
  const LoadReport report = load_weights(
      parameters, files, {.ignore = ignored, .strict = false, .keep_stored_dtypes = true});
  std::string problems;
  if (!report.mismatched.empty()) {
    const std::string& name = report.mismatched.front();
    const TensorFile::Entry& entry = *find_tensor(files, name);
    const Shape wanted =
        std::ranges::find(parameters, name, &NamedParameter::name)->parameter.value().shape();
    problems += "; " + first_of(report.mismatched);
    problems += entry.shape == wanted ? fmt::format(" has the type {}, which is not supported",
                                                    in_quotes(entry.stored_dtype))
                                      : fmt::format(" is {}, but the model's settings make it {}",
                                                    to_string(entry.shape), to_string(wanted));
  }
  if (!report.missing.empty()) problems += fmt::format("; {} is missing", first_of(report.missing));
  if (!report.unused.empty()) {
    problems += fmt::format("; {} is unused, and to ignore it may give wrong output",
                            first_of(report.unused));
  }
  if (!problems.empty()) refuse("{}:{}", path, problems.substr(1));
}

size_t bytes_stored_in(const std::vector<TensorFile>& files) {
  size_t bytes = 0;
  for (const TensorFile& file : files) {
    for (const TensorFile::Entry& entry : file.entries()) bytes += entry.stored_bytes;
  }
  return bytes;
}

void widen_vectors(const nn::Layer& decoder, double norm_offset) {
  for (const auto& [name, parameter] : decoder.named_parameters()) {
    if (parameter.value().rank() != 1) continue;
    const Tensor wide = cast(parameter, DType::f32);
    parameter.assign(norm_offset != 0 && name.ends_with("norm.weight") ? wide + norm_offset : wide);
  }
}

}  // namespace ferrule::language
