#include "queue/transfers.hpp"

#include <utility>

namespace vulkan {
namespace {

constexpr uint64_t kStagingBytes = 2 << 20;

}  // namespace

Transfers::Transfers(const Device& device, Queue& queue)
    : device_(device),
      queue_(queue),
      uploads_(device, queue, Use::upload, kStagingBytes),
      downloads_(device, Use::download, kStagingBytes),
      download_buffer_{&downloads_, 0, kStagingBytes} {}

void Transfers::copy_in(Buffer& buffer, uint64_t offset, std::span<const std::byte> source) {
  queue_.check_alive();
  forget(&buffer);
  if (buffer.block->is_mapped() && queue_.is_done(buffer.last_use)) {
    buffer.block->write(buffer.offset + offset, source);
    return;
  }
  for (uint64_t done = 0; done < source.size(); done += kStagingBytes) {
    const auto piece = source.subspan(done, std::min(kStagingBytes, source.size() - done));
    const Access target(buffer, offset + done, piece.size(), true);
    const VkBufferCopy region{uploads_.put(piece, 16), target.begin, piece.size()};
    device_.vk.CmdCopyBuffer(queue_.commands_for({&target, 1}), uploads_.block().buffer(),
                             buffer.block->buffer(), 1, &region);
  }
}

void Transfers::copy_out(Buffer& buffer, uint64_t offset, std::span<std::byte> destination) {
  if (buffer.block->is_cached()) {
    queue_.wait_for(buffer.last_use);
    buffer.block->read(buffer.offset + offset, destination);
    return;
  }
  for (uint64_t done = 0; done < destination.size(); done += kStagingBytes) {
    const auto piece =
        destination.subspan(done, std::min(kStagingBytes, destination.size() - done));
    const Access source(buffer, offset + done, piece.size(), false);
    if (!downloaded_ || downloaded_->buffer != &buffer || source.begin < downloaded_->begin ||
        source.end > downloaded_->end) {
      download(source);
    }
    queue_.wait_for(download_buffer_.last_use);
    downloads_.read(source.begin - downloaded_->begin, piece);
  }
}

void Transfers::download(const Access& source) {
  const VkBufferCopy region{source.begin, 0, source.end - source.begin};
  const std::array accesses{source, Access(download_buffer_, 0, region.size, true)};
  device_.vk.CmdCopyBuffer(queue_.commands_for(accesses), source.block->buffer(),
                           downloads_.buffer(), 1, &region);
  downloaded_ = source;
}

void Transfers::note_write(const Access& access) {
  forget(access.buffer);
  last_write_ = access;
}

void Transfers::forget(const Buffer* buffer) {
  if (last_write_ && last_write_->buffer == buffer) last_write_.reset();
  if (downloaded_ && downloaded_->buffer == buffer) downloaded_.reset();
}

void Transfers::prefetch() {
  std::optional<Access> result = std::exchange(last_write_, std::nullopt);
  if (!result || result->block->is_cached() || result->end - result->begin > kStagingBytes) return;
  result->writes = false;
  download(*result);
}

}  // namespace vulkan
