#pragma once

#include <atomic>
#include <cstdint>

namespace ferrule::detail {

/// A number that no other object has or will have, unlike an address. It is drawn on first use.
class Identity {
 public:
  uint64_t get() const {
    uint64_t number = number_.load(std::memory_order_relaxed);
    if (number != 0) return number;
    static std::atomic<uint64_t> next{1};
    const uint64_t drawn = next.fetch_add(1, std::memory_order_relaxed);
    return number_.compare_exchange_strong(number, drawn) ? drawn : number;
  }

 private:
  mutable std::atomic<uint64_t> number_{0};
};

}  // namespace ferrule::detail
