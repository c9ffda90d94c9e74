// Offsets and strides that do not fit in 32 bits. Only the pages that hold elements are touched.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/refuse.hpp"
#include "runner/operand.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// Each slice costs a page and its tables, so later dimensions are spread only if they are short.
constexpr int64_t kMostSlices = 32;

/// Addresses that trap, but for those that are opened.
class SparseMapping {
 public:
  SparseMapping(uint64_t bytes, bool is_readable) : bytes_(kLeadBytes + bytes) {
    void* start =
        mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
      throw NoDeviceMemory(fmt::format("cannot reserve {} addresses: {}", bytes_, last_error()));
    }
    start_ = static_cast<std::byte*>(start);
    if (is_readable) mprotect(data(), bytes, PROT_READ);
  }
  ~SparseMapping() { munmap(start_, bytes_); }
  SparseMapping(const SparseMapping&) = delete;
  SparseMapping& operator=(const SparseMapping&) = delete;

  std::byte* data() const { return start_ + kLeadBytes; }
  /// With a margin, since a kernel may read between a view's elements.
  void open(uint64_t offset, uint64_t bytes) const {
    constexpr uint64_t kMargin = 1024;
    const uint64_t first = (kLeadBytes + offset - kMargin) / getpagesize() * getpagesize();
    const uint64_t end = kLeadBytes + offset + bytes + kMargin;
    if (mprotect(start_ + first, end - first, PROT_READ | PROT_WRITE) != 0) {
      throw NoDeviceMemory(fmt::format("cannot open sparse pages: {}", last_error()));
    }
  }

 private:
  /// Where a signed 32-bit count of 4-byte elements wraps to.
  static constexpr uint64_t kLeadBytes = uint64_t{1} << 33;

  uint64_t bytes_;
  std::byte* start_;
};

/// A contiguous operand as [outer, slices, inner bytes]. Each slice is packed, and moved away.
struct Spread {
  FerruleTensor view;
  uint64_t outer = 1;
  uint64_t slices = 1;
  uint64_t inner = 0;
  /// In bytes.
  uint64_t stride = 0;
  /// The rows between the slices belong to the tensor.
  bool is_table = false;
};

Spread at_offset(const StagedCall::Staged& operand, uint64_t reach) {
  Spread spread{.view = *operand.views[0], .inner = operand.initial.size()};
  const auto block = static_cast<uint64_t>(ferrule_block_bytes(spread.view.dtype));
  // Far enough past the reach that a wrapped offset meets nothing that was written before.
  spread.view.byte_offset = (reach + kSlackBytes / 2) / (64 * block) * (64 * block);
  return spread;
}

Spread along(const StagedCall::Staged& operand, int dim, uint64_t reach) {
  Spread spread{.view = *operand.views[0]};
  FerruleTensor& view = spread.view;
  const auto block = static_cast<uint64_t>(ferrule_block_bytes(view.dtype));
  spread.slices = view.shape[dim];
  spread.inner = view.strides[dim] * block;
  spread.outer = operand.initial.size() / (spread.slices * spread.inner);
  // Whole slices apart, and so far that the last starts past the reach.
  const uint64_t steps = (reach + kSlackBytes / 4) / (spread.slices - 1) / spread.inner + 1;
  spread.stride = steps * spread.inner;
  for (int earlier = 0; earlier < dim; ++earlier) view.strides[earlier] /= view.shape[dim];
  view.strides[dim] = static_cast<int64_t>(spread.stride / block);
  return spread;
}

std::vector<Spread> spreads_of(const StagedCall::Staged& operand, uint64_t reach) {
  std::vector<Spread> spreads{at_offset(operand, reach)};
  const FerruleTensor& view = *operand.views[0];
  const int rank = view.rank - (ferrule_block_elements(view.dtype) > 1 ? 1 : 0);
  for (int dim = 0; dim < rank; ++dim) {
    const int64_t most = spreads.size() == 1 && rank > 1 ? 4 * kMostSlices : kMostSlices;
    if (view.shape[dim] < 2 || view.shape[dim] > most) continue;
    spreads.push_back(along(operand, dim, reach));
  }
  return spreads;
}

class DistantCall {
 public:
  DistantCall(Lab& lab, const Case& base, uint64_t reach)
      : lab_(lab), call_(lab.stage(base.make(lab.reference, lab.seed))), reach_(reach) {
    if (!lab.instance.is_host()) device_buffer_ = sparse_buffer(lab, reach);
  }

  Verdict run() {
    for (StagedCall::Staged& operand : call_.operands()) {
      for (const Spread& spread : spreads_of(operand, reach_)) {
        if (Verdict verdict = run(operand, spread); verdict.failed()) return verdict;
      }
    }
    const int slot = call_.sample().op->slot;
    if (slot == FERRULE_OP_INDEX_SELECT || slot == FERRULE_OP_GATHER) {
      if (Verdict verdict = run_with_table(); verdict.failed()) return verdict;
    }
    return has_run_ ? Verdict{} : declined("the support query declined it");
  }

 private:
  /// The rows of x become a few of a contiguous table, as an embedding's are.
  Verdict run_with_table() {
    StagedCall::Staged& x = call_.operands()[0];
    Spread spread = along(x, 0, reach_);
    const auto step = static_cast<int32_t>(spread.stride / spread.inner);
    spread.view.strides[0] = x.views[0]->strides[0];
    spread.view.shape[0] = (spread.view.shape[0] - 1) * step + 1;
    spread.is_table = true;
    std::vector<int32_t> indices = call_.sample().inputs[1].to_vector<int32_t>();
    for (int32_t& index : indices) index *= step;
    std::ranges::copy(std::as_bytes(std::span(indices)), call_.operands()[1].initial.begin());
    return run(x, spread);
  }

  Verdict run(StagedCall::Staged& operand, Spread spread) {
    std::optional<SparseMapping> mapping;
    if (!device_buffer_) mapping.emplace(reach_ + kSlackBytes, spread.is_table);
    spread.view.buffer = mapping ? mapping->data() : device_buffer_->get();
    const FerruleTensor near = *operand.views[0];
    for (FerruleTensor* view : operand.views) *view = spread.view;
    const std::string where =
        fmt::format("{} as {} with strides {} from byte {}", operand.id.name(),
                    to_string(Shape(std::span(spread.view.shape, spread.view.rank))),
                    to_string(Shape(std::span(spread.view.strides, spread.view.rank))),
                    spread.view.byte_offset);
    lab_.trace.set_setting(where);
    std::optional<std::string> difference;
    if (call_.is_accepted()) {
      has_run_ = true;
      for (uint64_t slice = 0; mapping && slice < spread.slices; ++slice) {
        mapping->open(spread.view.byte_offset + slice * spread.stride, spread.outer * spread.inner);
      }
      difference = launch(operand, spread);
    }
    for (FerruleTensor* view : operand.views) *view = near;
    if (!difference) return {};
    return failure("large-offset",
                   fmt::format("right nearby, but with {}: {}", where, *difference));
  }

  std::optional<std::string> launch(const StagedCall::Staged& operand, const Spread& spread) try {
    call_.upload();
    Bytes whole = operand.initial;
    move(spread, whole, true);
    call_.launch();
    if (operand.is_written) {
      move(spread, whole, false);
      lab_.instance.write(operand.buffer.get(), 0, whole);
    }
    return call_.mismatch();
  } catch (const NoDeviceMemory&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }

  /// Between the contiguous bytes and the slices.
  void move(const Spread& spread, Bytes& whole, bool outward) const {
    Bytes packed(spread.outer * spread.inner);
    for (uint64_t slice = 0; slice < spread.slices; ++slice) {
      const uint64_t offset = spread.view.byte_offset + slice * spread.stride;
      if (!outward) lab_.instance.read(spread.view.buffer, offset, packed);
      for (uint64_t row = 0; row < spread.outer; ++row) {
        std::byte* near = &whole[(row * spread.slices + slice) * spread.inner];
        std::byte* far = &packed[row * spread.inner];
        std::memcpy(outward ? far : near, outward ? near : far, spread.inner);
      }
      if (outward) lab_.instance.write(spread.view.buffer, offset, packed);
      lab_.instance.wait();
    }
  }

  Lab& lab_;
  StagedCall call_;
  uint64_t reach_;
  std::shared_ptr<const Buffer> device_buffer_;
  bool has_run_ = false;
};

}  // namespace

Verdict try_distant_operands(Lab& lab, const Case& base, uint64_t reach) {
  if (!lab.instance.is_host()) {
    const Verdict copies = try_distant_copies(lab, reach);
    if (copies.failed()) return declined("copies fail at such offsets: " + copies.message);
  }
  return DistantCall(lab, base, reach).run();
}

}  // namespace ferrule::conformance::runner
