#pragma once

#include <string>
#include <string_view>

#include "ferrule/io.hpp"
#include "storage/mapped_file.hpp"
#include "support/refuse.hpp"

// What the readers of all formats share.
namespace ferrule::detail {

constexpr std::string_view kNpySignature = "\x93NUMPY";
constexpr std::string_view kDownloadAgain = "the file is cut short, so download or copy it again";

inline std::string_view as_text(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

bool starts_like_safetensors(std::string_view bytes);
/// Says what a file is, if it starts like something that is often mistaken for `expected`.
void refuse_other_formats(const std::string& path, std::string_view bytes,
                          std::string_view expected);

/// A .npy file, as a file of one tensor.
TensorFile open_npy(const Context& context, const std::string& path);

/// Names the file and the tensor in the errors of a shape's own checks.
template <class Action>
auto about(const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse(subject, "{}", error.what());
  }
}

}  // namespace ferrule::detail
