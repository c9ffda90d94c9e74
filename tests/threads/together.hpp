#pragma once

#include <functional>
#include <latch>
#include <thread>
#include <vector>

namespace ferrule::test {

/// Starts work(0) to work(count - 1) at the same moment, each on a new thread, and waits for them.
/// Boost.Test's macros are not for those threads.
inline void together(int count, const std::function<void(int)>& work) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      work(index);
    });
  }
}

}  // namespace ferrule::test
