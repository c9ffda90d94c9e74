// Leaves tensors in static and thread-local objects, whose destructors compute with them and then
// end their contexts. Usage: past_main BACKEND
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "ferrule/ferrule.hpp"

using namespace ferrule;

namespace {

constexpr int64_t kElements = 1 << 17;  // enough for the pool and for a mapped buffer
constexpr int kKeepers = 6;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed after the end: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

struct Tally {
  ~Tally() { require(ended == kKeepers, "the count of destructors"); }
  std::atomic<int> ended = 0;
} tally;

class Keeper {
 public:
  void fill(const char* backend) {
    const Context context = Context::open({.chain = {backend}, .threads = 3});
    large_ = context.ones({kElements}) * 2;
    small_ = context.from_data({2}, {3, -4}).set_requires_grad();
    unread_ = context.placeholder({2}, DType::f32, [context] { return context.full({2}, 5); });
  }

  ~Keeper() {
    if (!large_.defined()) return;
    require(sum(large_ + large_).item() == 4 * kElements, "a large tensor");
    const Tape tape;
    const Tensor loss = sum(small_ * unread_);
    require(loss.item() == -5, "a placeholder");
    require(tape.gradients(loss)[small_].to_vector() == std::vector<float>{5, 5}, "a gradient");
    ++tally.ended;
  }

 private:
  Tensor large_;
  Tensor small_;
  Tensor unread_;
};

// This one is older than the plugin, and so outlives the plugin's own static objects.
Keeper global;

/// One keeper is older than whatever the library keeps for the thread, and the other is younger.
void fill_thread_locals(const char* backend) {
  thread_local Keeper older;
  older.fill(backend);
  thread_local Keeper younger;
  younger.fill(backend);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  const char* backend = argv[1];
  std::thread(fill_thread_locals, backend).join();
  fill_thread_locals(backend);
  std::thread([&] { global.fill(backend); }).join();
  static Keeper local;
  local.fill(backend);
}
