#pragma once

#include <new>
#include <utility>

#include "base/private_api.hpp"
#include "support/thread_local.hpp"

namespace ferrule::detail {

/// A base for the small objects that every op makes and frees. Each thread keeps a few freed blocks
/// for reuse, whichever thread made them, and returns them when it ends.
class Recycled {
 public:
  /// The most that a derived class may take.
  static constexpr size_t kBlockBytes = 232;

  static void* operator new(size_t /*bytes*/) {
    if (spares_.first == nullptr) return new_block();
    ++spares_.room;
    return std::exchange(spares_.first, spares_.first->next);
  }

  static void operator delete(void* block) noexcept {
    if (spares_.room == 0) {
      ::operator delete(block);
      return;
    }
    --spares_.room;
    spares_.first = ::new (block) Block{spares_.first};
  }

 private:
  struct Block {
    Block* next;
  };
  struct Spares {
    Block* first;
    /// 0 before the thread's first block and after its end, when nothing would return the spares.
    size_t room;
  };
  class Keeper;
  FERRULE_PRIVATE_API static void* new_block();

  FERRULE_PRIVATE_API static FERRULE_THREAD_LOCAL Spares spares_;
};

}  // namespace ferrule::detail
