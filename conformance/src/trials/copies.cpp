// The memory extension's buffers and copies, without any kernel.
#include <fmt/core.h>

#include "runner/operand.hpp"
#include "samples/generator.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// Larger than the usual staging buffer, and no multiple of one.
constexpr size_t kLargeCopy = (size_t{17} << 20) + 13;

/// Bytes that differ from those of another `key`, and from themselves at any shift.
Bytes pattern(size_t size, uint64_t key) {
  Bytes bytes(size);
  uint64_t state = key * 0x9E3779B97F4A7C15;
  for (std::byte& byte : bytes) {
    state = state * 6364136223846793005 + 1442695040888963407;
    byte = static_cast<std::byte>(state >> 56);
  }
  return bytes;
}

/// Reads a range into the middle of a larger array, and compares at once.
std::optional<std::string> misread(Lab& lab, const Buffer& buffer, uint64_t offset,
                                   std::span<const std::byte> want) {
  constexpr size_t kMargin = 67;
  Bytes allowed = filled(want.size() + 2 * kMargin, std::byte{0xFD});
  Bytes got = allowed;
  lab.trace.enter_backend("in copy_out");
  lab.instance.read(buffer.get(), offset, std::span(got).subspan(kMargin, want.size()));
  std::ranges::copy(want, allowed.begin() + kMargin);
  const bool is_right = same_bytes(got, allowed);
  lab.instance.wait();  // A copy that is still under way must not outlive `got`.
  if (is_right) return std::nullopt;
  const std::string what = fmt::format("copy_out of {} bytes from offset {}", want.size(), offset);
  if (same_bytes(got, allowed)) return what + " returned before it was done";
  const auto [ours, theirs] = std::ranges::mismatch(got, allowed);
  return fmt::format("{} gave {:#04x} at byte {}, in place of {:#04x}", what,
                     std::to_integer<int>(*ours), ours - got.begin() - int64_t{kMargin},
                     std::to_integer<int>(*theirs));
}

void write_and_wait(Lab& lab, const Buffer& buffer, uint64_t offset, const Bytes& bytes) {
  lab.trace.enter_backend("in copy_in");
  lab.instance.write(buffer.get(), offset, bytes);
  lab.instance.wait();
}

}  // namespace

Verdict try_copies_at_offsets(Lab& lab) {
  Generator generator(lab.reference, DType::u8, "offsets", lab.seed);
  for (const int64_t size : {int64_t{1}, int64_t{259}, int64_t{200'003}, int64_t{kLargeCopy}}) {
    const Buffer buffer(lab.instance, size);
    Bytes model = pattern(size, lab.seed);
    write_and_wait(lab, buffer, 0, model);
    if (const auto wrong = misread(lab, buffer, 0, model)) {
      return failure("copy", "after copy_in of a whole buffer, " + *wrong);
    }
    for (int turn = 0; turn < (size == kLargeCopy ? 1 : 24); ++turn) {
      const int64_t offset = generator.below(size / (size == kLargeCopy ? 64 : 1));
      const int64_t rest = size - offset;
      const int64_t length =
          turn % 3 == 0 ? rest : 1 + generator.below(turn % 3 == 1 ? rest : std::min(rest, 9L));
      if (const auto wrong =
              misread(lab, buffer, offset, std::span(model).subspan(offset, length))) {
        return failure("copy", *wrong);
      }
      const Bytes part = pattern(length, lab.seed + turn + 1);
      write_and_wait(lab, buffer, offset, part);
      std::ranges::copy(part, model.begin() + offset);
      if (const auto wrong = misread(lab, buffer, 0, model)) {
        return failure("copy", fmt::format("after copy_in of {} bytes at offset {}, {}", length,
                                           offset, *wrong));
      }
    }
  }
  return {};
}

Verdict try_reused_source(Lab& lab) {
  using Burst = std::pair<size_t, size_t>;
  for (const auto& [size, count] : {Burst{4, 600}, Burst{1000, 300}, Burst{70'000, 40},
                                    Burst{kLargeCopy / 8, 3}, Burst{kLargeCopy, 1}}) {
    std::vector<Buffer> buffers;
    buffers.reserve(count);
    Bytes source(size);
    for (size_t index = 0; index < count; ++index) buffers.emplace_back(lab.instance, size);
    for (size_t index = 0; index < count; ++index) {
      std::ranges::copy(pattern(size, lab.seed + index), source.begin());
      lab.trace.enter_backend("in copy_in");
      lab.instance.write(buffers[index].get(), 0, source);
      std::ranges::fill(source, std::byte{0});
    }
    for (size_t index = 0; index < count; ++index) {
      const Bytes want = pattern(size, lab.seed + index);
      const auto wrong = misread(lab, buffers[index], 0, want);
      if (!wrong) continue;
      write_and_wait(lab, buffers[index], 0, want);
      if (misread(lab, buffers[index], 0, want)) return failure("copy", *wrong);
      return failure("host-buffer",
                     fmt::format("copy_in is right if a wait follows, but not if its source is "
                                 "reused at once: for buffer {} of {}, {}",
                                 index, count, *wrong));
    }
  }
  return {};
}

Verdict try_many_buffers(Lab& lab) {
  constexpr size_t kLive = 1500;
  Generator generator(lab.reference, DType::u8, "many_buffers", lab.seed);
  std::vector<Buffer> buffers;
  std::vector<Bytes> contents(kLive);
  for (size_t turn = 0; turn < 2 * kLive; ++turn) {
    const size_t index = turn < kLive ? turn : generator.below(kLive);
    lab.trace.enter_backend("in allocate or release");
    if (turn < kLive) buffers.emplace_back(lab.instance, 0);
    buffers[index].release();
    contents[index] = pattern(1 + generator.below(int64_t{4} << generator.below(12)), turn);
    buffers[index] = Buffer(lab.instance, contents[index].size());
    write_and_wait(lab, buffers[index], 0, contents[index]);
  }
  for (size_t index = 0; index < kLive; ++index) {
    if (const auto wrong = misread(lab, buffers[index], 0, contents[index])) {
      return failure("allocation", fmt::format("with {} live buffers, some of them released and "
                                               "allocated anew, {}",
                                               kLive, *wrong));
    }
  }
  return {};
}

Verdict try_distant_copies(Lab& lab, uint64_t reach) {
  constexpr uint64_t kBytes = 4099;
  const std::shared_ptr<const Buffer> buffer = sparse_buffer(lab, reach);
  // The second is where the last wraps to, and the third crosses the reach.
  const std::array<uint64_t, 4> offsets{0, 2 * kBytes, reach - kBytes / 2, reach + 2 * kBytes};
  for (const uint64_t offset : offsets) {
    write_and_wait(lab, *buffer, offset, pattern(kBytes, lab.seed + offset));
  }
  for (const uint64_t offset : offsets) {
    if (const auto wrong = misread(lab, *buffer, offset, pattern(kBytes, lab.seed + offset))) {
      return failure("large-offset",
                     fmt::format("after copy_in at offsets up to {}, {}", offsets.back(), *wrong));
    }
  }
  return {};
}

}  // namespace ferrule::conformance::runner
