#pragma once

#include <array>
#include <atomic>
#include <string_view>

#include "dispatch/launch.hpp"
#include "verdict.hpp"

namespace ferrule::conformance::runner {

enum class Role : uint8_t { input, output, workspace };

/// An operand of a call: it stays valid in another process.
struct OperandId {
  Role role = Role::input;
  size_t index = 0;

  std::string name() const;
};

/// An access `offset` bytes from the start of an operand that spans `size` bytes.
Verdict stray_access(OperandId operand, std::string_view verb, int64_t offset, size_t size);

constexpr size_t kMaxOperands = detail::kMaxInputs + detail::kMaxOutputs + 1;

/// What a child process is doing, in memory that its parent reads after a crash or a hang.
class Trace {
 public:
  /// Where an operand lies, and the addresses around it that trap.
  struct Region {
    OperandId operand;
    uintptr_t data = 0;
    size_t size = 0;
    uintptr_t guarded_begin = 0;
    uintptr_t guarded_end = 0;
  };

  // For the child.
  void set_setting(std::string_view setting);
  /// `stage` is a string literal, such as "in the kernel", and so has one address in both
  /// processes.
  void enter_backend(const char* stage) { advance(stage); }
  void leave_backend() { advance(nullptr); }
  void forget_regions() { region_count_ = 0; }
  void watch(const Region& region) { regions_.at(region_count_++) = region; }
  /// Makes this process note memory faults and calls of exit() here.
  void record_endings();

  // For the parent.
  uint64_t steps() const { return steps_; }
  bool is_in_backend() const { return stage_ != nullptr; }
  Verdict explain_crash(int wait_status) const;
  Verdict explain_hang(double seconds) const;

 private:
  void advance(const char* stage) {
    stage_ = stage;
    ++steps_;
  }
  Verdict located(Verdict verdict) const;

  std::atomic<uint64_t> steps_ = 0;
  std::atomic<const char*> stage_ = nullptr;
  std::array<char, 256> setting_{};
  std::array<Region, kMaxOperands> regions_;
  size_t region_count_ = 0;
  std::atomic<bool> faulted_ = false;
  uintptr_t fault_address_ = 0;
  const char* fault_verb_ = "";
  bool called_exit_ = false;
};

}  // namespace ferrule::conformance::runner
