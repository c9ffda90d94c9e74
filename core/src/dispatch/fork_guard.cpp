#include "dispatch/fork_guard.hpp"

#include <pthread.h>

#include <mutex>
#include <set>

namespace ferrule::detail {
namespace {

struct Guards {
  std::mutex mutex;
  std::set<std::pair<ForkGuard::Rank, const ForkGuard::Hooks*>> hooks;
};

Guards& fork_guards();

void before_fork() {
  fork_guards().mutex.lock();
  for (const auto& [rank, hooks] : fork_guards().hooks) hooks->lock();
}

void after_fork() {
  for (const auto& [rank, hooks] : fork_guards().hooks) hooks->unlock();
  fork_guards().mutex.unlock();
}

void after_fork_in_child() {
  for (const auto& [rank, hooks] : fork_guards().hooks) hooks->forget_threads();
  after_fork();
}

// Never destroyed, since contexts may live past main.
Guards& fork_guards() {
  static auto* const guards = new Guards;
  [[maybe_unused]] static const int status =
      pthread_atfork(before_fork, after_fork, after_fork_in_child);
  return *guards;
}

}  // namespace

ForkGuard::ForkGuard(Rank rank, Hooks hooks) : hooks_(std::move(hooks)), rank_(rank) {
  const std::scoped_lock lock(fork_guards().mutex);
  fork_guards().hooks.emplace(rank_, &hooks_);
}

ForkGuard::~ForkGuard() {
  const std::scoped_lock lock(fork_guards().mutex);
  fork_guards().hooks.erase({rank_, &hooks_});
}

}  // namespace ferrule::detail
