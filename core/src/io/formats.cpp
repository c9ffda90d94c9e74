#include "io/formats.hpp"

#include "base/refuse.hpp"
#include "ferrule/gguf.hpp"
#include "io/gguf_header.hpp"
#include "io/safetensors.hpp"

namespace ferrule {
namespace detail {

bool starts_like_safetensors(std::string_view bytes) {
  // The count of tensors that follows GGUF's version may look like a brace.
  if (bytes.starts_with(gguf::kSignature)) return false;
  const size_t first = bytes.find_first_not_of(" \t\r\n", safetensors::kLengthBytes);
  return first != std::string_view::npos && bytes[first] == '{';
}

void refuse_other_formats(const std::string& path, std::string_view bytes,
                          std::string_view expected) {
  struct Known {
    std::string_view signature;
    std::string_view description;
    std::string_view advice;
  };
  constexpr std::string_view kExport = "; export it as safetensors";
  static constexpr std::array<Known, 10> kKnown{{
      {"version https://git-lfs", "a Git LFS pointer", "; fetch the real file with `git lfs pull`"},
      {"PK\x03\x04", "a zip archive, such as a .npz file or one from torch.save", kExport},
      {"\x80\x02", "a Python pickle", kExport},
      {"\x80\x03", "a Python pickle", kExport},
      {"\x80\x04", "a Python pickle", kExport},
      {"\x80\x05", "a Python pickle", kExport},
      {gguf::kSignature, "a GGUF file", ""},
      {kNpySignature, "a .npy file", ""},
      {"<", "a web page", "; check the address that it came from"},
      {"{", "JSON text", ""},
  }};
  if (bytes.empty()) refuse("{}: the file is empty", path);
  if (!bytes.starts_with(kNpySignature) && starts_like_safetensors(bytes)) {
    refuse("{}: this is a safetensors file, not {}", path, expected);
  }
  for (const auto& [signature, description, advice] : kKnown) {
    if (bytes.starts_with(signature)) {
      refuse("{}: this is {}, not {}{}", path, description, expected, advice);
    }
  }
}

std::string_view take_header(const std::string& path, std::string_view rest, uint64_t length,
                             uint64_t limit) {
  if (length > limit)
    refuse("{}: its header claims {} bytes, and the limit is {}", path, length, limit);
  if (length <= rest.size()) return rest.substr(0, length);
  refuse("{}: its header needs {} bytes, but only {} follow; {}", path, length, rest.size(),
         kDownloadAgain);
}

}  // namespace detail

TensorFile open_tensor_file(const Context& context, const std::string& path) {
  const detail::MappedFile file(path);
  const std::string_view bytes = detail::as_text(file);
  if (bytes.starts_with(detail::kNpySignature)) return detail::open_npy(context, path);
  if (bytes.starts_with(detail::gguf::kSignature)) return GgufFile::open(context, path).tensors();
  if (detail::starts_like_safetensors(bytes)) return read_safetensors(context, path);
  detail::refuse_other_formats(path, bytes, "safetensors, GGUF or .npy");
  refuse("{}: its {} bytes start like none of safetensors, GGUF and .npy", path, bytes.size());
}

}  // namespace ferrule
