#include "runner/operand.hpp"

namespace ferrule::conformance::runner {
namespace {

constexpr size_t kCanaryBytes = 256;
constexpr std::byte kCanary{0xFD};

struct Margins {
  size_t lead;
  size_t trail;
};

Margins margins_of(const Operand::Contents& contents, Placement placement, bool is_host) {
  // Device memory has no guard page, so canaries stand in for the one at the end.
  const size_t trail = is_host && placement == Placement::against_end ? 0 : kCanaryBytes;
  if (contents.id.role == Role::workspace) {
    const size_t padding = -contents.bytes.size() % FERRULE_WORKSPACE_ALIGNMENT;
    const bool has_lead = is_host && placement != Placement::against_start;
    return {has_lead ? kCanaryBytes : 0, trail + padding};
  }
  if (placement == Placement::against_start) return {0, trail};
  if (placement == Placement::against_end) return {kCanaryBytes + contents.byte_offset, trail};
  // No two operands are misaligned alike.
  const size_t position = contents.id.index + (contents.id.role == Role::input ? 0 : 5);
  return {kCanaryBytes + (2 * position + 1) * contents.block_bytes, trail};
}

}  // namespace

Bytes filled(size_t size, std::byte value) {
  Bytes bytes(size);
  if (size != 0) std::memset(bytes.data(), std::to_integer<int>(value), size);
  return bytes;
}

bool same_bytes(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

std::vector<size_t> block_offsets(const detail::TensorSpec& spec, const Dims& strides) {
  const Shape blocks = detail::shape_in_blocks(spec);
  std::vector<size_t> offsets{0};
  for (size_t dim = 0; dim < blocks.size(); ++dim) {
    const int64_t step = strides[dim] * block_bytes(spec.dtype);
    std::vector<size_t> finer;
    finer.reserve(offsets.size() * blocks[dim]);
    for (const size_t offset : offsets) {
      for (int64_t index = 0; index < blocks[dim]; ++index) finer.push_back(offset + index * step);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Operand::Operand(const Contents& contents, Placement placement, const Instance& memory,
                 Arena& arena, Trace& trace)
    : id_(contents.id), memory_(memory), size_(contents.bytes.size()) {
  if (size_ == 0 && placement == Placement::against_start) return;  // the ABI allows null
  const auto [lead, trail] = margins_of(contents, placement, memory.is_host());
  byte_offset_ = lead_ = lead;
  image_.resize(lead + size_ + trail);
  std::memset(image_.data(), std::to_integer<int>(kCanary), image_.size());
  if (size_ != 0) std::memcpy(image_.data() + lead, contents.bytes.data(), size_);

  if (!memory.is_host()) {
    buffer_ = memory.allocate(image_.size());
    try {
      memory.write(buffer_, 0, image_);
    } catch (...) {
      memory.release(buffer_);
      throw;
    }
    return;
  }
  const bool at_end = placement == Placement::against_end;
  placed_ = arena.place(image_, at_end, id_.role != Role::input);
  if (at_end || id_.role == Role::workspace) byte_offset_ = contents.byte_offset;
  buffer_ = placed_ + lead - byte_offset_;
  trace.watch(
      {id_, reinterpret_cast<uintptr_t>(placed_ + lead), size_, arena.begin(), arena.end()});
}

Operand::~Operand() {
  if (!memory_.is_host() && !image_.empty()) memory_.release(buffer_);
}

void Operand::attach(FerruleTensor& view) const {
  view.buffer = buffer_;
  view.byte_offset = byte_offset_;
}

Verdict Operand::read_back() {
  const bool is_input = id_.role == Role::input;
  if (image_.empty() || (is_input && memory_.is_host())) return {};  // its pages are read-only
  Bytes copy;
  const std::byte* now = placed_;
  if (!memory_.is_host()) {
    copy.resize(image_.size());
    memory_.read(buffer_, 0, copy);
    now = copy.data();
  }
  if (!is_input) std::memcpy(image_.data() + lead_, now + lead_, size_);
  if (std::memcmp(image_.data(), now, image_.size()) == 0) return {};
  const auto changed = std::mismatch(image_.begin(), image_.end(), now).first - image_.begin();
  return stray_access(id_, "wrote", changed - static_cast<int64_t>(lead_), size_);
}

}  // namespace ferrule::conformance::runner
