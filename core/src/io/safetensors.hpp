#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// A file is the length of its header, that JSON header, and then the tensors' bytes with no gaps.
namespace ferrule::detail::safetensors {

constexpr size_t kLengthBytes = sizeof(uint64_t);
/// The Python library's limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::string_view kMetadataKey = "__metadata__";

// The metadata that describes a U8 tensor's rows.
inline std::string dtype_key(const std::string& tensor) { return tensor + ".dtype"; }
inline std::string row_length_key(const std::string& tensor) { return tensor + ".row_length"; }

}  // namespace ferrule::detail::safetensors
