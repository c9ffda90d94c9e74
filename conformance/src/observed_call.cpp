#include "observed_call.hpp"

#include "cases/case_file_contents.hpp"
#include "dispatch/context_state.hpp"
#include "ferrule/tape.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::conformance {
namespace {

constexpr int64_t kLongestOffset = 64;

class DepartureObserver final : public detail::LaunchObserver {
 public:
  explicit DepartureObserver(Context reference) : reference_(std::move(reference)) {}

  void observe(const detail::Launch& launch, const Attempt& attempt) override {
    const Tape::Pause pause;
    const Sample sample = sample_of(launch, reference_);
    const detail::Backend* backend = attempt();
    if (backend == nullptr) return;
    const auto keeps_bounds = [&](const Precision& precision) {
      const std::vector<Expectation> expected = expect(reference_, sample, precision);
      for (size_t index = 0; index < expected.size(); ++index) {
        if (first_mismatch(launch.outputs[index].to(reference_), expected[index])) return false;
      }
      return true;
    };
    if (keeps_bounds({})) return;
    (keeps_bounds(backend->extensions().precision) ? has_departed_ : has_failed_) = true;
  }

  bool departs_as_declared() const { return has_departed_ && !has_failed_; }

 private:
  Context reference_;
  bool has_departed_ = false;
  bool has_failed_ = false;
};

}  // namespace

Tensor snapshot(const Tensor& tensor, const Context& reference, bool written) {
  const detail::TensorState& state = detail::state_of(tensor);
  if (!written && state.storage->memory().is_host()) return tensor.to(reference);
  const DType dtype = tensor.dtype();
  int64_t offset = static_cast<int64_t>(state.byte_offset) / block_bytes(dtype);
  if (offset != 0) offset = ((offset - 1) % kLongestOffset) + 1;
  Tensor own = laid_out(reference, state.spec, state.strides, offset * block_bytes(dtype));
  detail::copy_through_host(own, tensor);
  return own;
}

Sample sample_of(const detail::Launch& launch, const Context& reference) {
  Sample sample{.op = &launch.op, .attrs = launch.attrs, .result = launch.result};
  const Tensor& output = launch.outputs[0];
  for (const Tensor& input : launch.inputs) {
    sample.inputs.push_back(snapshot(input, reference, output.defined()));
  }
  if (output.defined() && launch.op.updates == 0) {
    sample.in_place = !launch.inputs.empty() && detail::same_tensor(output, launch.inputs[0]);
    if (!sample.in_place && !output.is_contiguous()) sample.result_strides = output.strides();
  }
  return sample;
}

bool departs_as_declared(const Context& backend, const Context& reference,
                         const std::function<void()>& work) {
  detail::ContextState& state = detail::Access::state(backend);
  const auto observer = std::make_shared<DepartureObserver>(reference);
  state.set_observer(observer);
  try {
    work();
  } catch (...) {
    state.set_observer(nullptr);
    throw;
  }
  state.set_observer(nullptr);
  return observer->departs_as_declared();
}

}  // namespace ferrule::conformance
