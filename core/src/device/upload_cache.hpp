#pragma once

#include <unordered_map>

#include "storage/mapped_region.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail {

/// One device's copies of mapped tensors. The context's lock guards it.
class UploadCache {
 public:
  /// A tensor in `memory` with the values of a mapped view. It must not be written.
  Tensor find_or_upload(const Tensor& view, const Handle<Memory>& memory, bool contiguous);

  size_t bytes() const { return bytes_; }
  /// Drops the copy that has been idle longest. False if calls are using them all.
  bool drop_one() noexcept;
  void drop(const MappedRegion& region) noexcept;
  void clear() noexcept;

 private:
  struct Upload {
    std::span<std::byte> source;
    /// A copy of all of `source` serves any view within it. A packed one serves only its own view.
    bool is_packed = false;
    TensorSpec spec;
    Dims source_strides;
    Handle<Storage> copy;
    uint64_t last_use = 0;
  };
  Upload* find(const TensorState& view, bool contiguous);
  size_t bytes_of(const MappedRegion& region) const;
  void upload(const Tensor& view, const Handle<Memory>& memory, bool contiguous);
  void erase(std::vector<Upload>& uploads, std::vector<Upload>::iterator upload) noexcept;

  std::unordered_map<const MappedRegion*, std::vector<Upload>> regions_;
  size_t bytes_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace ferrule::detail
