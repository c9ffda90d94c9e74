#include <fmt/core.h>

#include "case_file.hpp"
#include "dispatch/context_state.hpp"
#include "dispatch/launch.hpp"
#include "ferrule/tape.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::conformance {
namespace {

using detail::Launch;

/// A host tensor of the reference context with the same values and strides, which later writes to
/// `tensor` leave alone if it is `written`.
Tensor snapshot(const Tensor& tensor, const Context& reference, bool written) {
  Tensor moved = tensor.to(reference);
  if (!written) return moved;
  const detail::TensorState& state = detail::state_of(moved);
  const auto blocks =
      static_cast<int64_t>(detail::spanned_bytes(state)) / block_bytes(moved.dtype());
  const Tensor buffer =
      detail::cleared(reference, {{blocks * block_elements(moved.dtype())}, moved.dtype()});
  Tensor own = detail::strided_view(buffer, moved.shape(), moved.strides());
  detail::copy_through_host(own, moved);
  return own;
}

class Verifier final : public detail::LaunchObserver {
 public:
  explicit Verifier(std::string failures) : failures_(std::move(failures)) {}

  void observe(const Launch& launch, const Attempt& attempt) override {
    const Tape::Pause pause;
    const Sample sample = sample_of(launch);
    const detail::Backend* backend = attempt();
    if (backend == nullptr) return;

    const uint64_t call = ++calls_;
    std::vector<Expectation> expected;
    const auto diverge = [&](const Sample& saved, const std::string& difference) {
      const std::string file = save_case(
          failures_, fmt::format("verify/{}/call_{}", launch.op.name, call), saved, expected);
      throw Divergence(
          fmt::format("verify: call {}, {} on backend '{}', differs from the reference: {}\n"
                      "  repeat it with: ferrule conformance {} --cases {}",
                      call, launch.op.name, backend->name(), difference, backend->name(), file));
    };
    try {
      expected = expect(reference_, sample);
    } catch (const InputError& error) {
      Sample refused = sample;
      refused.refused = true;
      diverge(refused, fmt::format("it accepted what the reference refuses ({})", error.what()));
    }
    for (size_t index = 0; index < expected.size(); ++index) {
      if (const auto difference = first_mismatch(launch.outputs[index], expected[index])) {
        diverge(sample, *difference);
      }
    }
  }

 private:
  Sample sample_of(const Launch& launch) const {
    Sample sample{.op = &launch.op, .attrs = launch.attrs, .result = launch.result};
    const Tensor& output = launch.outputs[0];
    for (const Tensor& input : launch.inputs) {
      sample.inputs.push_back(snapshot(input, reference_, output.defined()));
    }
    if (output.defined() && launch.op.updates == 0) {
      sample.in_place = !launch.inputs.empty() && detail::same_tensor(output, launch.inputs[0]);
      if (!sample.in_place && !output.is_contiguous()) sample.result_strides = output.strides();
    }
    return sample;
  }

  std::string failures_;
  Context reference_ = open_reference();
  std::atomic<uint64_t> calls_{0};
};

}  // namespace

void verify(const Context& context, const std::string& failures) {
  if (!context.holds_values()) {
    throw InputError("verify: the first backend computes no values, so there is nothing to check");
  }
  detail::Access::state(context).set_observer(std::make_shared<Verifier>(failures));
}

}  // namespace ferrule::conformance
