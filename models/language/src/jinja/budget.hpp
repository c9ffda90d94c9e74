#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// A template is a program from a stranger, so all that it does is paid for from a budget.
namespace ferrule::jinja {

struct Limits {
  /// A step is one node of the template, one item of a list or 32 bytes of a text.
  uint64_t steps = 50'000'000;
  /// What its values take at any one time.
  size_t memory_bytes = 64 << 20;
  size_t output_bytes = 4 << 20;

  /// With room to work on this many bytes of variables.
  static Limits for_input(size_t bytes);
};

/// While one exists, its thread's work and allocations count against it. Going over is an
/// InputError.
class Budget {
 public:
  explicit Budget(const Limits& limits);
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  static void spend(uint64_t steps = 1);
  static void scan(size_t bytes) { spend(1 + bytes / 32); }
  static void allocate(size_t bytes);
  static void release(size_t bytes);

 private:
  Limits limits_;
  uint64_t steps_ = 0;
  size_t memory_bytes_ = 0;
};

template <class T>
struct Metered {
  using value_type = T;

  Metered() = default;
  template <class Other>
  Metered(const Metered<Other>& /*other*/) {}

  T* allocate(size_t count) {
    Budget::allocate(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* items, size_t count) {
    Budget::release(count * sizeof(T));
    std::allocator<T>().deallocate(items, count);
  }
  bool operator==(const Metered&) const = default;
};

template <class T>
using Vector = std::vector<T, Metered<T>>;
using Bytes = std::basic_string<char, std::char_traits<char>, Metered<char>>;

template <class T, class... Arguments>
std::shared_ptr<T> make(Arguments&&... arguments) {
  return std::allocate_shared<T>(Metered<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace ferrule::jinja
