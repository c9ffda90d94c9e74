#include "device/decomposition.hpp"

#include "dispatch/offer.hpp"
#include "ferrule/plan.hpp"

namespace ferrule::detail {
namespace {

/// A decoder's attention has new shapes for each token.
constexpr size_t kMostVerdicts = 1024;

struct Rehearsal {
  const ContextState& context;
  const Handle<Memory>& device;
  bool stays = true;
};

thread_local Rehearsal* current_rehearsal = nullptr;

bool rehearse(const ContextState& context, const Handle<Memory>& device, const Launch& launch);

bool stays_on_device(const Rehearsal& rehearsal, const Launch& piece) {
  // A device without `fill` is sent its numbers, which is no reason to fetch a tensor.
  if (piece.op.slot == FERRULE_OP_FILL && piece.result.shape.empty()) return true;
  Link& link = *rehearsal.context.candidates(piece.op.slot).front();
  if (link.memory != rehearsal.device) return false;
  if (!accepts(link, piece)) {
    return piece.op.compose != nullptr && rehearse(rehearsal.context, rehearsal.device, piece);
  }
  // Without `copy`, the host would make the contiguous copies.
  return link.backend->kernel(FERRULE_OP_COPY) != nullptr ||
         would_accept(link, piece, Staging::same_layout);
}

class PieceObserver final : public LaunchObserver {
 public:
  void observe(const Launch& launch, const Attempt& attempt) override {
    Rehearsal& rehearsal = *current_rehearsal;
    rehearsal.stays = rehearsal.stays && stays_on_device(rehearsal, launch);
    attempt();
  }
};

// Never destroyed, since tensors may live past main.
const Context& rehearsal_context() {
  static const auto* const context = [] {
    const auto* made = new Context(Planner().context());
    Access::state(*made).set_observer(std::make_shared<PieceObserver>());
    return made;
  }();
  return *context;
}

/// Makes a rehearsal the thread's own, and hides it from the thread's tapes.
class RehearsalScope {
 public:
  explicit RehearsalScope(Rehearsal& rehearsal)
      : outer_(std::exchange(current_rehearsal, &rehearsal)),
        state_(std::exchange(thread_state, {})) {}
  ~RehearsalScope() {
    current_rehearsal = outer_;
    thread_state = state_;
  }
  RehearsalScope(const RehearsalScope&) = delete;
  RehearsalScope& operator=(const RehearsalScope&) = delete;

 private:
  Rehearsal* outer_;
  ThreadState state_;
};

/// Runs the decomposition on the void backend, with the launch's shapes and strides.
bool rehearse(const ContextState& context, const Handle<Memory>& device, const Launch& launch) {
  const Context& shapes = rehearsal_context();
  std::vector<Tensor> inputs;
  for (const Tensor& input : launch.inputs) {
    const TensorState& state = state_of(input);
    inputs.push_back(Access::make_tensor(
        shapes, state.spec, state.strides,
        Handle<Storage>::make(Access::state(shapes).home_memory(), spanned_bytes(state)), 0));
  }
  Rehearsal rehearsal{context, device};
  const RehearsalScope scope(rehearsal);
  launch.op.compose({launch.op, inputs, launch.attrs, &launch.result, &shapes}, launch.result);
  return rehearsal.stays;
}

/// All that a support query may depend on.
std::string signature_of(const Launch& launch) {
  std::string key(reinterpret_cast<const char*>(launch.attrs.data()), sizeof(Attributes));
  const auto append = [&](int64_t number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  append(launch.op.slot);
  for (const Tensor& input : launch.inputs) {
    append(static_cast<int64_t>(input.dtype()));
    append(input.rank());
    for (const int64_t extent : input.shape()) append(extent);
    for (const int64_t stride : input.strides()) append(stride);
  }
  return key;
}

}  // namespace

bool decomposes_on_device(ContextState& context, const Launch& launch) {
  Link& link = *context.candidates(launch.op.slot).front();
  if (launch.op.compose == nullptr || !link.memory->is_device() || accepts(link, launch)) {
    return false;
  }
  std::string signature = signature_of(launch);
  {
    const std::scoped_lock lock(context.host().mutex());
    const auto known = link.decomposes.find(signature);
    if (known != link.decomposes.end()) return known->second;
  }
  const bool stays = rehearse(context, link.memory, launch);
  const std::scoped_lock lock(context.host().mutex());
  if (link.decomposes.size() == kMostVerdicts) link.decomposes.clear();
  link.decomposes.emplace(std::move(signature), stays);
  return stays;
}

}  // namespace ferrule::detail
