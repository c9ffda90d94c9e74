#pragma once

#include <vector>

#include "runner/arena.hpp"
#include "runner/instance.hpp"
#include "runner/trace.hpp"

namespace ferrule::conformance::runner {

Bytes filled(size_t size, std::byte value);
bool same_bytes(std::span<const std::byte> a, std::span<const std::byte> b);

/// Where a call's operands lie. Each side that touches no guard page has canaries.
enum class Placement : uint8_t { against_end, against_start, odd_offset };

/// The offset of each of a view's blocks from its first, in bytes and in row-major order.
std::vector<size_t> block_offsets(const detail::TensorSpec& spec, const Dims& strides);

/// A buffer in the backend's memory for the length of one call, and the bytes around it.
class Operand {
 public:
  struct Contents {
    OperandId id;
    /// From the first block to the end of the last, with any gaps.
    std::span<const std::byte> bytes;
    size_t block_bytes = 1;
    size_t byte_offset = 0;
  };

  Operand(const Contents& contents, Placement placement, const Instance& memory, Arena& arena,
          Trace& trace);
  ~Operand();
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;

  void* buffer() const { return buffer_; }
  void attach(FerruleTensor& view) const;

  /// Reports a change to a canary or to an input, and keeps any other change for bytes().
  Verdict read_back();
  std::span<const std::byte> bytes() const { return std::span(image_).subspan(lead_, size_); }

 private:
  OperandId id_;
  const Instance& memory_;
  size_t size_;
  size_t lead_ = 0;
  /// The operand with its canaries, and where that lies in host memory.
  Bytes image_;
  std::byte* placed_ = nullptr;
  void* buffer_ = nullptr;
  size_t byte_offset_ = 0;
};

}  // namespace ferrule::conformance::runner
