#include "storage/recycled.hpp"

namespace ferrule::detail {
namespace {

#if defined(__SANITIZE_ADDRESS__)
// Reuse would hide from the sanitizer a use after a free.
constexpr size_t kMaxSpares = 0;
#else
constexpr size_t kMaxSpares = 64;
#endif

}  // namespace

FERRULE_THREAD_LOCAL Recycled::Spares Recycled::spares_{};

/// Lets its thread keep spares for as long as it lives.
class Recycled::Keeper {
 public:
  Keeper() { spares_.room = kMaxSpares; }
  ~Keeper() {
    spares_.room = 0;
    while (spares_.first != nullptr) {
      ::operator delete(std::exchange(spares_.first, spares_.first->next));
    }
  }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
};

void* Recycled::new_block() {
  // Control must not pass a thread's variable again once that has been destroyed.
  thread_local bool has_begun = false;
  if (!std::exchange(has_begun, true)) {
    thread_local const Keeper kKeeper;
  }
  return ::operator new(kBlockBytes);
}

}  // namespace ferrule::detail
