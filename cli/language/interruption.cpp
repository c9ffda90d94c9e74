#include "language/interruption.hpp"

#include <atomic>

namespace ferrule::cli {
namespace {

std::atomic<bool> interrupt_happened{false};

}  // namespace

CatchInterrupt::CatchInterrupt() {
  interrupt_happened = false;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupt_happened = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, &previous_);
}

CatchInterrupt::~CatchInterrupt() { sigaction(SIGINT, &previous_, nullptr); }

bool CatchInterrupt::happened() { return interrupt_happened; }

}  // namespace ferrule::cli
