#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace ferrule {

/// FNV-1a
class Fingerprint {
 public:
  void add(std::span<const std::byte> bytes) {
    for (const std::byte byte : bytes) hash_ = (hash_ ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  }
  void add(std::string_view text) { add(std::as_bytes(std::span(text))); }
  /// Such as a tensor.
  template <class Readable>
    requires requires(const Readable& source) { source.byte_size(); }
  void add(const Readable& source) {
    std::vector<std::byte> bytes(source.byte_size());
    source.read_bytes(bytes);
    add(bytes);
  }
  uint64_t value() const { return hash_; }

 private:
  uint64_t hash_ = 0xcbf29ce484222325;
};

}  // namespace ferrule
