#pragma once

#include <string>
#include <string_view>

#include "ferrule/io.hpp"
#include "storage/mapped_file.hpp"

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

/// The first `length` bytes of `rest`. A header past the limit or the file's end is refused.
std::string_view take_header(const std::string& path, std::string_view rest, uint64_t length,
                             uint64_t limit);

/// A .npy file, as a file of one tensor.
TensorFile open_npy(const Context& context, const std::string& path);

}  // namespace ferrule::detail
