#include "storage/storage.hpp"

namespace ferrule::detail {

Storage::Storage(std::shared_ptr<Memory> memory, size_t bytes)
    : memory_(std::move(memory)), bytes_(bytes), owns_buffer_(true) {
  if (memory_->is_host() && bytes <= inline_bytes_.size()) {
    buffer_ = inline_bytes_.data();
  } else if (bytes != 0) {
    buffer_ = memory_->allocate(bytes);
  }
  memory_->counters().count_allocation(bytes);
}

Storage::Storage(std::shared_ptr<Memory> memory, size_t bytes, Maker make)
    : memory_(std::move(memory)),
      bytes_(bytes),
      lazy_(std::make_unique<Lazy>()),
      placeholder_(true) {
  lazy_->make = std::move(make);
}

Storage::Storage(std::shared_ptr<Memory> memory, size_t bytes, void* start,
                 std::shared_ptr<void> owner, bool read_only)
    : memory_(std::move(memory)),
      bytes_(bytes),
      buffer_(start),
      owner_(std::move(owner)),
      read_only_(read_only) {}

Storage::~Storage() {
  if (!owns_buffer_) return;
  if (bytes_ != 0 && buffer_ != inline_bytes_.data()) memory_->release(buffer_, bytes_);
  memory_->counters().count_release(bytes_);
}

void Storage::materialize() {
  const std::scoped_lock lock(lazy_->mutex);
  if (!is_placeholder()) return;
  take_over(lazy_->make());
  lazy_->make = nullptr;
  placeholder_.store(false, std::memory_order_release);
}

void Storage::begin_write() {
  const void* current = buffer();
  if (read_only_) {
    auto writable = std::make_shared<Storage>(memory_, bytes_);
    if (bytes_ != 0) memory_->write(writable->buffer(), 0, current, bytes_);
    take_over(std::move(writable));
    read_only_ = false;
  }
  version_.fetch_add(1, std::memory_order_relaxed);
}

void Storage::take_over(std::shared_ptr<Storage> other) {
  buffer_ = other->buffer();
  owner_ = std::move(other);
}

}  // namespace ferrule::detail
