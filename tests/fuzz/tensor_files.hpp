#pragma once

#include <cstring>

#include "ferrule/io.hpp"
#include "fuzz/harness.hpp"

// What the fuzzers of files of tensors share.
namespace ferrule::fuzz {

/// Reads every byte of every tensor that has a dtype.
inline void read_all(const TensorFile& file, size_t file_bytes) {
  for (const TensorFile::Entry& entry : file.entries()) {
    require(entry.stored_bytes <= file_bytes, "a tensor lies in its file");
    if (!entry.dtype) continue;
    const Tensor tensor = file.tensor(entry.name);
    require(tensor.shape() == entry.shape && tensor.dtype() == entry.dtype,
            "a tensor is as its entry says");
    require(tensor.byte_size() <= 2 * entry.stored_bytes, "reading at most doubles a tensor");
    std::vector<std::byte> values(tensor.byte_size());
    tensor.read_bytes(values);
  }
}

// Few changes to a safetensors header would keep the length in front of it right. So an input may
// instead be the header, a zero byte and the data.

inline std::string without_length(const std::string& file) {
  uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof(length));
  return file.substr(sizeof(length), length) + '\0' + file.substr(sizeof(length) + length);
}

/// Leaves any other input as it is.
inline std::string with_length(std::string_view input) {
  const uint64_t length = input.find('\0');
  if (!input.starts_with("{\"") || length == std::string_view::npos) return std::string(input);
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length))
      .append(input.substr(0, length))
      .append(input.substr(length + 1));
}

}  // namespace ferrule::fuzz
