#include "storage/recycled.hpp"

#include "support/sanitizer.hpp"

namespace ferrule::detail {

constexpr size_t kMaxSpares = kAddressSanitizer ? 0 : 64;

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
