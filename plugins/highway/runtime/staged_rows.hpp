// Whole rows along one dimension of a float tensor, to and from contiguous f32.
#pragma once

#include "runtime/tiles.hpp"

namespace ferrule::highway {

/// Room for `count` floats, in floats, that ends on a cache line so that workers share none.
constexpr int64_t staging_floats(int64_t count) {
  return round_up(count, FERRULE_WORKSPACE_ALIGNMENT / kWideBytes);
}

/// A row is named by the address of its first element.
class StagedRows {
 public:
  StagedRows(const FerruleContext& context, const FerruleTensor& tensor)
      : StagedRows(context, tensor, tensor.rank - 1) {}
  StagedRows(const FerruleContext& context, const FerruleTensor& tensor, int64_t dim)
      : context_(context),
        tensor_(tensor),
        bytes_(ferrule_block_bytes(tensor.dtype)),
        length_(tensor.shape[dim]),
        step_(tensor.strides[dim] * bytes_) {}

  int32_t dtype() const { return tensor_.dtype; }
  int64_t length() const { return length_; }
  bool is_dense() const { return step_ == bytes_ || length_ == 1; }
  /// Whether SIMD code can use the rows where they lie.
  bool is_wide() const { return dtype() == FERRULE_F32 && is_dense(); }

  /// Of a tensor of rank 4.
  char* at(int64_t batch, int64_t head, int64_t token) const {
    const auto& strides = tensor_.strides;
    return data_of<char>(tensor_) +
           (batch * strides[0] + head * strides[1] + token * strides[2]) * bytes_;
  }

  /// In bytes, from one token to the next.
  int64_t token_stride() const { return tensor_.strides[2] * bytes_; }

  void load(char* row, float* wide) const {
    for (int64_t i = 0; i < length_; i += kTileSize) {
      load_tile(context_, dtype(), {row + i * step_, step_, 0}, piece(i), wide + i);
    }
  }

  /// Loads `count` rows that are `stride` bytes apart.
  void load(char* first, int64_t stride, int64_t count, float* wide) const {
    if (dtype() != FERRULE_F32 && is_dense() && stride == length_ * bytes_) {
      context_.kernels.conversions[dtype()].widen(first, wide, count * length_);
      return;
    }
    for (int64_t row = 0; row < count; ++row) load(first + row * stride, wide + row * length_);
  }

  void store(const float* wide, char* row) const {
    for (int64_t i = 0; i < length_; i += kTileSize) {
      store_tile(context_, dtype(), wide + i, piece(i), {row + i * step_, step_, 0});
    }
  }

  /// The row where it lies if it is wide, and otherwise in `staging`.
  const float* read(char* row, float* staging) const {
    if (is_wide()) return reinterpret_cast<const float*>(row);
    load(row, staging);
    return staging;
  }

  /// Where to compute a row, before calling `commit`.
  float* destination(char* row, float* staging) const {
    return is_wide() ? reinterpret_cast<float*>(row) : staging;
  }

  void commit(const float* staging, char* row) const {
    if (!is_wide()) store(staging, row);
  }

 private:
  BlockShape piece(int64_t first) const { return {std::min(kTileSize, length_ - first), 1}; }

  const FerruleContext& context_;
  const FerruleTensor& tensor_;
  int64_t bytes_;
  int64_t length_;
  int64_t step_;
};

}  // namespace ferrule::highway
