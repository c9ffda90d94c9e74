#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Spells out GGUF files, sound or not.
namespace ferrule::test::gguf_bytes {

// GGUF's numbers for the types of values, and ggml's for those of tensors.
inline constexpr uint32_t kU32 = 4;
inline constexpr uint32_t kF32 = 6;
inline constexpr uint32_t kBool = 7;
inline constexpr uint32_t kText = 8;
inline constexpr uint32_t kArray = 9;
inline constexpr uint32_t kF32Tensor = 0;
inline constexpr uint32_t kQ4KTensor = 12;

template <class Number>
std::string raw(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}
inline std::string u32(uint32_t number) { return raw(number); }
inline std::string u64(uint64_t number) { return raw(number); }
inline std::string text(const std::string& letters) { return u64(letters.size()) + letters; }

inline std::string key(const std::string& name, uint32_t value) {
  return text(name) + u32(kU32) + u32(value);
}

inline std::string text_key(const std::string& name, const std::string& value) {
  return text(name) + u32(kText) + text(value);
}

/// Each item is already in its bytes.
inline std::string array_key(const std::string& name, uint32_t type,
                             const std::vector<std::string>& items) {
  std::string bytes = text(name) + u32(kArray) + u32(type) + u64(items.size());
  for (const std::string& item : items) bytes += item;
  return bytes;
}

inline std::string tensor(const std::string& name, const std::vector<uint64_t>& extents,
                          uint64_t offset, uint32_t type = kF32Tensor) {
  std::string bytes = text(name) + u32(extents.size());
  for (const uint64_t extent : extents) bytes += u64(extent);
  return bytes + u32(type) + u64(offset);
}

struct Contents {
  std::vector<std::string> keys;
  std::vector<std::string> tensors;
  std::string data;
  uint32_t version = 3;
  size_t alignment = 32;
};

inline std::string gguf(const Contents& contents) {
  std::string bytes =
      "GGUF" + u32(contents.version) + u64(contents.tensors.size()) + u64(contents.keys.size());
  for (const std::string& item : contents.keys) bytes += item;
  for (const std::string& item : contents.tensors) bytes += item;
  while (bytes.size() % contents.alignment != 0) bytes += '\0';
  return bytes + contents.data;
}

}  // namespace ferrule::test::gguf_bytes
