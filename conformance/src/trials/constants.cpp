// Buffers from the constants extension, whose sources lie as a mapped file's tensors do.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <deque>

#include "base/refuse.hpp"
#include "runner/operand.hpp"
#include "samples/generator.hpp"
#include "trials/extensions.hpp"

namespace ferrule::conformance::runner {
namespace {

/// Bytes on read-only pages between two that trap. They end `slack` bytes before the second.
class ReadOnlyPages {
 public:
  ReadOnlyPages(std::span<const std::byte> bytes, size_t slack)
      : page_(getpagesize()), length_((bytes.size() + slack + page_ - 1) / page_ * page_) {
    void* start = mmap(nullptr, length_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw Error(fmt::format("cannot map a constant: {}", last_error()));
    first_ = static_cast<std::byte*>(start) + page_;
    bytes_ = {first_ + length_ - slack - bytes.size(), bytes.size()};
    mprotect(first_, length_, PROT_READ | PROT_WRITE);
    std::memcpy(bytes_.data(), bytes.data(), bytes.size());
    mprotect(first_, length_, PROT_READ);
  }
  ~ReadOnlyPages() { munmap(first_ - page_, length_ + 2 * page_); }
  ReadOnlyPages(const ReadOnlyPages&) = delete;
  ReadOnlyPages& operator=(const ReadOnlyPages&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }
  /// As the next user of these addresses would.
  void overwrite() const {
    mprotect(first_, length_, PROT_READ | PROT_WRITE);
    std::memset(first_, 0, length_);
  }

 private:
  size_t page_;
  size_t length_;
  std::byte* first_;
  std::span<std::byte> bytes_;
};

bool prepares_constants(const Lab& lab) {
  return !lab.instance.is_host() && lab.instance.extensions().constants.prepare != nullptr;
}

bool holds(const Lab& lab, const Buffer& buffer, std::span<const std::byte> want) {
  lab.trace.enter_backend("in copy_out of a constant");
  Bytes got(want.size());
  lab.instance.read(buffer.get(), 0, got);
  return same_bytes(got, want);
}

/// Two constants lie side by side, as a file's tensors do, and so may share a page.
Verdict try_neighbours(Lab& lab, const Bytes& bytes, size_t slack) {
  const ReadOnlyPages pages(bytes, slack);
  const size_t size = bytes.size() / 2;
  const auto blame_constant = [&](const char* fault) {
    return failure("constant", fmt::format("a constant of {} bytes that ends {} before a page {}",
                                           size, slack, fault));
  };
  lab.trace.enter_backend("in prepare");
  const auto first = lab.instance.prepare(pages.bytes().first(size));
  if (!first) return declined(kNoExtension);
  Buffer neighbour(lab.instance, *first);
  const auto second = lab.instance.prepare(pages.bytes().last(size));
  if (!second) return declined(kNoExtension);
  const Buffer buffer(lab.instance, *second);
  const auto want = std::span(bytes).last(size);
  if (!holds(lab, neighbour, std::span(bytes).first(size)) || !holds(lab, buffer, want)) {
    return blame_constant("does not hold the bytes of its source");
  }
  neighbour.release();
  if (!holds(lab, buffer, want)) return blame_constant("changed when its neighbour was released");
  if (second->borrowed != 0) return {};
  pages.overwrite();
  return holds(lab, buffer, want)
             ? Verdict{}
             : blame_constant("changes with its source, but is not `borrowed`");
}

Verdict run_on_constants(Lab& lab, const Sample& sample, bool is_offset, bool waits) {
  StagedCall call = lab.stage(sample);
  call.upload();
  std::deque<ReadOnlyPages> sources;
  std::vector<Buffer> constants;
  for (StagedCall::Staged& operand : call.operands()) {
    if (operand.is_written || operand.initial.empty()) continue;
    const size_t slack =
        is_offset ? detail::alignment(static_cast<DType>(operand.views[0]->dtype)) : 0;
    const ReadOnlyPages& source = sources.emplace_back(operand.initial, slack);
    lab.trace.enter_backend("in prepare");
    const auto constant = lab.instance.prepare(source.bytes());
    if (!constant) continue;
    operand.views[0]->buffer = constants.emplace_back(lab.instance, *constant).get();
    if (constant->borrowed == 0) source.overwrite();
  }
  if (constants.empty()) return declined(kNoExtension);
  if (!call.is_accepted()) return declined("the support query declined it");
  call.launch();
  if (waits) lab.instance.wait();
  constants.clear();
  for (const ReadOnlyPages& source : sources) source.overwrite();
  const auto difference = call.mismatch();
  if (!difference) return {};
  return waits ? failure("constant",
                         "right on allocated buffers, but not on constants: " + *difference)
               : failure("early-release",
                         "the kernel read a constant's source after `release` returned: " +
                             *difference);
}

}  // namespace

Verdict try_constant_bytes(Lab& lab) {
  if (!prepares_constants(lab)) return declined(kNoExtension);
  Generator generator(lab.reference, DType::u8, "constants", lab.seed);
  Verdict outcome = declined(kNoExtension);
  for (const int64_t size : {1, 259, getpagesize(), 70'001, 1 << 20}) {
    Bytes bytes(2 * size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(1 + generator.below(255));
    for (const size_t slack : {0, 1, 2, 36}) {
      Verdict verdict = try_neighbours(lab, bytes, slack);
      if (verdict.failed()) return verdict;
      if (verdict.status == Status::passed) outcome = verdict;
    }
  }
  return outcome;
}

Verdict try_constant_inputs(Lab& lab, const Case& base) {
  if (!prepares_constants(lab)) return declined(kNoExtension);
  const Sample sample = base.make(lab.reference, lab.seed);
  for (const bool is_offset : {false, true}) {
    Verdict verdict = run_on_constants(lab, sample, is_offset, true);
    if (verdict.status != Status::passed) return verdict;
  }
  return run_on_constants(lab, sample, false, false);
}

}  // namespace ferrule::conformance::runner
