#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ferrule/context.hpp"

// What a backend with its own memory costs, and what a backend would decline.
#pragma GCC visibility push(default)
namespace ferrule {

/// Whether the tensor is in a backend's own memory, where reading it waits for that backend.
bool is_on_device(const Tensor& tensor);

struct Traffic {
  uint64_t calls = 0;
  uint64_t bytes = 0;
  double seconds = 0;
};

/// The calls that a backend's memory extension has had. A profile's own waits are left out.
struct DeviceStatistics {
  std::string backend;
  Traffic uploads;
  Traffic downloads;
  Traffic allocations;
  Traffic waits;
};

/// One entry for each backend with its own memory.
std::vector<DeviceStatistics> device_statistics(const Context& context);

/// The copies between memories that an op's fallbacks caused, for their operands and results.
struct FallbackCost {
  std::string op;
  Traffic transfers;
};

std::vector<FallbackCost> fallback_costs(const Context& context);

/// Calls of one op, dtypes and shapes, which the op's first backend declines in every form.
struct DeclinedCall {
  struct Operand {
    Shape shape;
    DType dtype = DType::f32;

    friend bool operator==(const Operand&, const Operand&) = default;
  };

  std::string op;
  std::string backend;
  std::vector<Operand> inputs;
  Operand output;
  uint64_t count = 0;
  /// Whether the call would run as simpler ops.
  bool decomposed = false;
  /// The backend that would run it. Empty if it is decomposed, or if none would.
  std::string fallback;
};

/// Gives `work` a context on the void backend, and asks the backends of `target` about each call
/// that it makes there. No kernel of theirs runs. The most frequent calls come first.
std::vector<DeclinedCall> declined_calls(const Context& target,
                                         const std::function<void(const Context&)>& work);

}  // namespace ferrule
#pragma GCC visibility pop
