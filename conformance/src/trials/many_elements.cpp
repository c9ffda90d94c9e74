// Calls with more elements than a grid of 65,535 blocks of 256 has, or than a float can count. Each
// is a small call many times over, so that the reference computes the small one alone.
#include <fmt/core.h>
#include <sys/mman.h>

#include <map>

#include "base/machine.hpp"
#include "base/text.hpp"
#include "runner/operand.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

constexpr int64_t kManyElements = (int64_t{1} << 24) + 1;
constexpr int64_t kCopiesPerTransfer = 64;

/// For the ops that are not elementwise, and for other dtypes than f32.
const std::map<std::string_view, Tiling>& listed_tilings() {
  static const std::map<std::string_view, Tiling> tilings{
      // Bytes are cheap enough to fill 65,535 blocks of 1,024.
      {"add/u8/typical", {.elements = 4 * kManyElements}},
      {"cast/f32/to_f16_typical", {}},
      {"cast/f16/to_f32_typical", {}},
      {"cast/q8_0/to_f32_typical", {}},
      {"fill/f32/typical", {}},
      {"random/f32/uniform_typical", {.inputs = 0}},
      {"unpack_bits/f32/typical", {}},
      {"gather/f32/typical", {.inputs = 0b10}},
      {"index_select/f32/typical", {.inputs = 0b10}},
      {"rope/f32/typical", {.inputs = 0b1}},
      {"sgd_step/f32/plain_typical", {}},
      {"adam_step/f32/plain_typical", {.inputs = 0b1111}},
      {"matmul/f32/outer_product", {.inputs = 0b1}},
      {"linear/f32/outer_product", {.inputs = 0b1}},
      {"linear/f32/typical_row", {.inputs = 0b10, .output_dim = 1}},
      {"linear/f16/f32_input_typical_row", {.inputs = 0b10, .output_dim = 1}},
      {"linear/q4_0/typical_row", {.inputs = 0b10, .output_dim = 1}},
      {"linear/q8_0/typical_row", {.inputs = 0b10, .output_dim = 1}},
      {"linear/q4_k/typical_row", {.inputs = 0b10, .output_dim = 1}}};
  return tilings;
}

/// Faults of small pages would take longer than the kernel.
void ask_for_huge_pages(void* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{1} << 21;
  if (std::align(kHugePage, kHugePage, start, bytes) == nullptr) return;
  madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

class TiledCall {
 public:
  TiledCall(Lab& lab, const Case& base, const Tiling& tiling)
      : lab_(lab), call_(lab.stage(base.make(lab.reference, lab.seed))) {
    int64_t largest = 1;
    for (StagedCall::Staged& operand : call_.operands()) {
      if (!operand.is_written && ((tiling.inputs >> operand.id.index) & 1) == 0) continue;
      tiled_.push_back(&operand);
      largest = std::max(largest, ferrule_element_count(operand.views[0]));
    }
    copies_ = std::max(tiling.elements, kManyElements) / largest + 2;
    for (const StagedCall::Staged* operand : tiled_) {
      const int dim = operand->id.role == Role::output ? tiling.output_dim : 0;
      for (FerruleTensor* view : operand->views) {
        view->shape[dim] *= copies_;
        if (dim != 0) view->strides[0] *= copies_;
      }
    }
  }

  Verdict run() {
    const std::string where = describe_operands();
    lab_.trace.set_setting(where);
    if (!call_.is_accepted()) return declined("the support query declined it");
    upload();
    std::optional<std::string> difference;
    try {
      call_.launch();
      difference = mismatch();
    } catch (const NoDeviceMemory&) {
      throw;
    } catch (const Error& error) {
      difference = error.what();
    }
    if (!difference) return {};
    return failure("large-count", fmt::format("right once, but not {} times over, with {}: {}",
                                              copies_, where, *difference));
  }

 private:
  std::string describe_operands() const {
    std::vector<std::string> operands;
    for (const StagedCall::Staged* operand : tiled_) {
      const FerruleTensor& view = *operand->views[0];
      operands.push_back(fmt::format("{} as {}", operand->id.name(),
                                     to_string(Shape(std::span(view.shape, view.rank)))));
    }
    return join(operands);
  }

  void upload() {
    uint64_t bytes = 0;
    for (const StagedCall::Staged* operand : tiled_) bytes += copies_ * operand->initial.size();
    if (bytes > usable_memory() / 4) {
      throw NoDeviceMemory(fmt::format("its {} bytes are over a quarter of the machine's", bytes));
    }
    call_.upload();
    for (StagedCall::Staged* operand : tiled_) {
      const size_t size = operand->initial.size();
      operand->buffer = Buffer(lab_.instance, copies_ * size);
      if (lab_.instance.is_host()) ask_for_huge_pages(operand->buffer.get(), copies_ * size);
      for (FerruleTensor* view : operand->views) view->buffer = operand->buffer.get();
      Bytes several(kCopiesPerTransfer * size);
      for (size_t start = 0; start < several.size(); start += size) {
        std::memcpy(&several[start], operand->initial.data(), size);
      }
      for (int64_t first = 0; first < copies_; first += kCopiesPerTransfer) {
        lab_.trace.enter_backend("while its operands were placed");
        lab_.instance.write(operand->buffer.get(), first * size,
                            std::span(several).first(transferred_from(first) * size));
      }
      lab_.instance.wait();
    }
  }

  std::optional<std::string> mismatch() {
    const bool is_random = call_.sample().op->slot == FERRULE_OP_RANDOM;
    size_t output = 0;
    for (const StagedCall::Staged* operand : tiled_) {
      if (!operand->is_written) continue;
      const size_t size = operand->initial.size();
      Bytes several(kCopiesPerTransfer * size);
      // Random numbers do not repeat, so the last copy stands for all.
      for (int64_t first = is_random ? copies_ - 1 : 0; first < copies_;
           first += kCopiesPerTransfer) {
        const int64_t count = transferred_from(first);
        lab_.trace.enter_backend("while its operands were read back");
        lab_.instance.read(operand->buffer.get(), first * size,
                           std::span(several).first(count * size));
        for (int64_t copy = first; copy < first + count; ++copy) {
          const auto bytes = std::span(several).subspan((copy - first) * size, size);
          const auto difference =
              is_random ? later_draws(copy).mismatch(output, bytes) : call_.mismatch(output, bytes);
          if (difference) return fmt::format("in copy {}, {}", copy, *difference);
        }
      }
      ++output;
    }
    return std::nullopt;
  }

  StagedCall later_draws(int64_t copy) const {
    Sample sample = call_.sample();
    auto attrs = sample.attrs.as<FerruleRandomAttrs>();
    attrs.first_index += copy * sample.result.shape.element_count();
    sample.attrs = attrs;
    return lab_.stage(sample);
  }

  int64_t transferred_from(int64_t first) const {
    return std::min(kCopiesPerTransfer, copies_ - first);
  }

  Lab& lab_;
  StagedCall call_;
  std::vector<StagedCall::Staged*> tiled_;
  int64_t copies_ = 0;
};

}  // namespace

std::optional<Tiling> tiling_of(const Case& base) {
  if (const auto found = listed_tilings().find(base.name); found != listed_tilings().end()) {
    return found->second;
  }
  if (detail::slot_definition(base.slot).elementwise && base.name.ends_with("/f32/typical")) {
    return Tiling{};
  }
  return std::nullopt;
}

Verdict try_many_elements(Lab& lab, const Case& base, const Tiling& tiling) {
  return TiledCall(lab, base, tiling).run();
}

}  // namespace ferrule::conformance::runner
