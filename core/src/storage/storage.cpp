#include "storage/storage.hpp"

namespace ferrule::detail {

Storage::Storage(Handle<Memory> memory, size_t bytes, Maker make)
    : source_(std::make_unique<Source>()),
      placeholder_(true),
      bytes_(bytes),
      buffer_(nullptr),
      memory_(std::move(memory)) {
  source_->make = std::move(make);
}

Storage::Storage(Handle<Memory> memory, size_t bytes, void* start, std::shared_ptr<void> owner,
                 bool read_only)
    : read_only_(read_only), bytes_(bytes), buffer_(start), memory_(std::move(memory)) {
  if (owner.use_count() == 0 && !read_only) return;
  source_ = std::make_unique<Source>();
  source_->owner = std::move(owner);
}

[[gnu::flatten]] Storage::~Storage() {
  if (!owns_buffer_) return;
  if (buffer_ != inline_bytes_.data() && bytes_ != 0) memory_->release(buffer_, bytes_);
  memory_->counters().count_release(bytes_);
}

void Storage::materialize() {
  const std::scoped_lock lock(source_->mutex);
  if (!is_placeholder()) return;
  take_over(source_->make());
  source_->make = nullptr;
  placeholder_.store(false, std::memory_order_release);
}

void Storage::begin_write() {
  const void* current = buffer();
  if (read_only_) {
    auto writable = Handle<Storage>::make(memory_, bytes_);
    if (bytes_ != 0) memory_->write(writable->buffer(), 0, current, bytes_);
    take_over(std::move(writable));
    read_only_ = false;
  }
  version_.fetch_add(1, std::memory_order_relaxed);
}

void Storage::take_over(Handle<Storage> other) {
  buffer_ = other->buffer();
  source_->taken_over = std::move(other);
  source_->owner = nullptr;
}

}  // namespace ferrule::detail
