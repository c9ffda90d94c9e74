#include "storage/storage.hpp"

#include <cstring>

namespace ferrule::detail {
namespace {

void copy_bytes(Memory& memory, void* from, void* to, size_t bytes) {
  if (memory.is_host()) return memory.write(to, 0, from, bytes);
  std::vector<std::byte> bounce(bytes);
  memory.read(from, 0, bounce.data(), bytes);
  memory.write(to, 0, bounce.data(), bytes);
}

}  // namespace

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
    : exported_(!read_only),
      read_only_(read_only),
      bytes_(bytes),
      buffer_(start),
      memory_(std::move(memory)) {
  if (owner.use_count() == 0 && !read_only) return;
  source_ = std::make_unique<Source>();
  source_->owner = std::move(owner);
}

[[gnu::flatten]] Storage::~Storage() {
  if (!owns_buffer_) return;
  if (buffer_ != inline_bytes_.data() && bytes_ != 0) memory_->give_back(buffer_, bytes_);
  memory_->counters().count_release(bytes_);
}

bool Storage::is_unmade() const {
  if (!is_placeholder()) return false;
  const std::scoped_lock lock(source_->mutex);
  return !source_->taken_over || source_->taken_over->is_placeholder();
}

void Storage::mark_exported() {
  if (!is_exported() && saved_.load()) checksum_at_export_ = checksum(0, bytes_);
  exported_ = true;
}

size_t Storage::checksum(size_t offset, size_t bytes) {
  return std::hash<std::string_view>()({static_cast<const char*>(buffer()) + offset, bytes});
}

void Storage::materialize() {
  const std::scoped_lock lock(source_->mutex);
  if (!is_placeholder()) return;
  if (source_->make) source_->taken_over = source_->make();
  buffer_ = static_cast<std::byte*>(source_->taken_over->buffer()) + source_->offset;
  source_->make = nullptr;
  placeholder_.store(false, std::memory_order_release);
}

void Storage::begin_write() {
  void* current = buffer();
  if (read_only_ || is_shared()) {
    auto own = Handle<Storage>::make(memory_, bytes_);
    if (bytes_ != 0 && memory_->holds_bytes()) copy_bytes(*memory_, current, own->buffer(), bytes_);
    take_over(std::move(own));
  }
  is_remembered_ = false;
  version_.fetch_add(1, std::memory_order_relaxed);
}

void Storage::take_over(Handle<Storage> own) {
  buffer_ = own->buffer();
  memory_ = own->memory_;
  source_->taken_over = std::move(own);
  source_->offset = 0;
  source_->region = nullptr;
  source_->owner = nullptr;
  read_only_ = false;
}

void Storage::read(size_t offset, void* destination, size_t bytes) {
  if (is_remembered_) {
    std::memcpy(destination, &inline_bytes_[offset], bytes);
  } else {
    memory_->read(buffer(), offset, destination, bytes);
  }
}

void Storage::write(size_t offset, const void* source, size_t bytes) {
  is_remembered_ = false;
  memory_->write(buffer(), offset, source, bytes);
}

void Storage::remember(std::span<const std::byte> bytes) {
  if (!memory_->is_device() || bytes.empty() || bytes.size() > inline_bytes_.size()) return;
  std::memcpy(inline_bytes_.data(), bytes.data(), bytes.size());
  is_remembered_ = true;
}

// The bytes move to a third storage that no tensor views, and that both sharers have taken over. So
// a write changes the writer alone, while other threads go on reading the other.
Handle<Storage> Storage::share(size_t offset, size_t bytes) {
  const bool has_addresses = memory_->is_host() || !memory_->holds_bytes();
  if (is_exported() || (bytes != bytes_ && !has_addresses)) return {};
  if (!memory_->holds_bytes()) offset = 0;
  if (read_only_) {
    auto sharer = Handle<Storage>::make(memory_, bytes, static_cast<std::byte*>(buffer_) + offset,
                                        source_->owner, true);
    sharer->set_region(source_->region);
    return sharer;
  }
  {
    // Sharing counts as reading, so several threads may be here.
    static std::mutex first_sharer;
    const std::scoped_lock lock(first_sharer);
    if (owns_buffer_) {
      if (bytes_ <= inline_bytes_.size() && has_addresses) return {};
      source_ = std::make_unique<Source>();
      source_->taken_over = Handle<Storage>::make(memory_, bytes_, buffer_, nullptr, false);
      source_->taken_over->owns_buffer_ = std::exchange(owns_buffer_, false);
    }
  }
  const std::scoped_lock lock(source_->mutex);
  if (source_->make) {
    source_->taken_over =
        Handle<Storage>::make(memory_, bytes_, std::exchange(source_->make, nullptr));
  }
  auto sharer = Handle<Storage>::make(memory_, bytes, Maker());
  sharer->source_->taken_over = source_->taken_over;
  sharer->source_->offset = source_->offset + offset;
  if (!source_->taken_over->is_placeholder()) sharer->materialize();
  return sharer;
}

}  // namespace ferrule::detail
