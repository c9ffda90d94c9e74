#pragma once

#include "base/private_api.hpp"
#include "dispatch/op.hpp"

namespace ferrule::detail {

constexpr size_t kMaxInputs = 8;
constexpr size_t kMaxOutputs = 4;

/// A checked call of an op that has a slot, on its way to a kernel.
struct Launch {
  const Context& context;
  const OpDefinition& op;
  const Attributes& attrs;
  std::span<const Tensor> inputs;
  /// Tensors to write in place, or one undefined tensor, which the launch then allocates.
  std::span<Tensor> outputs;
  /// Of the first output.
  const TensorSpec& result;
};

class Backend;

/// Sees each launch of a context.
class LaunchObserver {
 public:
  /// Offers the launch to the chain, and returns the backend that ran it, or null.
  using Attempt = std::function<const Backend*()>;

  virtual ~LaunchObserver() = default;
  /// Must call `attempt` once. Several threads may be here at a time.
  virtual void observe(const Launch& launch, const Attempt& attempt) = 0;
};

/// Offers the call to each backend in turn: as it is, then with contiguous copies, then widened to
/// f32. Returns false, with nothing written, if none accepts.
FERRULE_PRIVATE_API bool try_launch(const Launch& launch);
/// Throws the UnsupportedError for a launch that no backend accepted.
[[noreturn]] FERRULE_PRIVATE_API void refuse_launch(const Launch& launch);

/// Refuses a view that cannot be written, and otherwise readies its storage.
void begin_write(std::string_view action, const Tensor& tensor);
/// Copies between tensors of one shape and dtype. Tapes do not see this.
void copy_into(const Tensor& destination, const Tensor& source);

}  // namespace ferrule::detail
