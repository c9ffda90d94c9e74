#include "device/upload_cache.hpp"

#include <algorithm>

#include "device/device_memory.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::detail {
namespace {

/// Bounds the search, and what the batches of a mapped data set leave on the device.
constexpr size_t kMostUploadsOfRegion = 256;

std::span<std::byte> span_of(const TensorState& view) {
  return {static_cast<std::byte*>(view.storage->buffer()) + view.byte_offset, spanned_bytes(view)};
}

}  // namespace

Tensor UploadCache::find_or_upload(const Tensor& view, const Handle<Memory>& memory,
                                   bool contiguous) {
  const TensorState& state = state_of(view);
  contiguous = contiguous && !view.is_contiguous();
  Upload* found = find(state, contiguous);
  if (found == nullptr) {
    upload(view, memory, contiguous);
    found = &regions_[state.storage->region()].back();
  }
  found->last_use = ++clock_;
  if (found->is_packed) return Access::make_tensor(state.context, state.spec, found->copy);
  return Access::make_tensor(state.context, state.spec, state.strides, found->copy,
                             span_of(state).data() - found->source.data());
}

UploadCache::Upload* UploadCache::find(const TensorState& view, bool contiguous) {
  const std::span<std::byte> wanted = span_of(view);
  for (Upload& upload : regions_[view.storage->region()]) {
    const bool serves =
        upload.is_packed
            ? upload.source.data() == wanted.data() && upload.spec == view.spec &&
                  upload.source_strides == view.strides
            : !contiguous && upload.source.data() <= wanted.data() &&
                  std::to_address(wanted.end()) <= std::to_address(upload.source.end());
    if (serves) return &upload;
  }
  return nullptr;
}

size_t UploadCache::bytes_of(const MappedRegion& region) const {
  size_t sum = 0;
  for (const Upload& upload : regions_.at(&region)) sum += upload.copy->bytes();
  return sum;
}

void UploadCache::upload(const Tensor& view, const Handle<Memory>& memory, bool contiguous) {
  const TensorState& state = state_of(view);
  MappedRegion& region = *state.storage->region();
  region.add_holder(memory);
  Upload made{.source = span_of(state),
              .is_packed = contiguous || (has_gaps(state) && !overlaps_itself(state)),
              .spec = state.spec,
              .source_strides = state.strides};
  const size_t bytes = made.is_packed ? view.byte_size() : made.source.size();
  // Once the parts would outweigh the whole, the whole serves for them and for all later ones.
  if (!contiguous && bytes_of(region) + bytes > region.bytes().size()) {
    made = {.source = region.bytes()};
  }
  bool is_borrowed = false;
  if (made.is_packed) {
    const Tensor packed = uninitialized(state.context, state.spec, memory);
    copy_through_host(packed, view);
    made.copy = state_of(packed).storage;
  } else {
    const DeviceMemory::Placed placed = as_device(*memory).place_constant(made.source, memory);
    made.copy = placed.storage;
    is_borrowed = placed.is_borrowed;
  }
  if (!is_borrowed) MappedRegion::release_pages(made.source);

  std::vector<Upload>& uploads = regions_[&region];
  if (!made.is_packed && made.source.size() == region.bytes().size()) {
    for (size_t index = uploads.size(); index-- > 0;) {
      if (!uploads[index].is_packed) erase(uploads, uploads.begin() + index);
    }
  }
  if (uploads.size() == kMostUploadsOfRegion) {
    erase(uploads, std::ranges::min_element(uploads, {}, &Upload::last_use));
  }
  bytes_ += uploads.emplace_back(std::move(made)).copy->bytes();
}

void UploadCache::erase(std::vector<Upload>& uploads,
                        std::vector<Upload>::iterator upload) noexcept {
  bytes_ -= upload->copy->bytes();
  uploads.erase(upload);
}

bool UploadCache::drop_one() noexcept {
  std::vector<Upload>* list = nullptr;
  std::vector<Upload>::iterator oldest;
  for (auto& [region, uploads] : regions_) {
    for (auto upload = uploads.begin(); upload != uploads.end(); ++upload) {
      if (!upload->copy.is_sole()) continue;
      if (list != nullptr && oldest->last_use < upload->last_use) continue;
      list = &uploads;
      oldest = upload;
    }
  }
  if (list != nullptr) erase(*list, oldest);
  return list != nullptr;
}

void UploadCache::drop(const MappedRegion& region) noexcept {
  const auto found = regions_.find(&region);
  if (found == regions_.end()) return;
  for (const Upload& upload : found->second) bytes_ -= upload.copy->bytes();
  regions_.erase(found);
}

void UploadCache::clear() noexcept {
  bytes_ = 0;
  regions_.clear();
}

}  // namespace ferrule::detail
