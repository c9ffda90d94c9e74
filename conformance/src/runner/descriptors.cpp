#include "runner/descriptors.hpp"

#include <algorithm>
#include <bit>

namespace ferrule::conformance::runner {
namespace {

FerruleTensor view_of(const detail::TensorSpec& spec, const Dims& strides, uint32_t memory) {
  FerruleTensor view{};
  std::ranges::copy(spec.shape, view.shape);
  std::ranges::copy(strides, view.strides);
  view.rank = spec.shape.rank();
  view.dtype = static_cast<int32_t>(spec.dtype);
  view.memory = memory;
  return view;
}

}  // namespace

Descriptors::Descriptors(const Sample& sample, uint32_t memory) : attrs(sample.attrs) {
  for (const Tensor& input : sample.inputs) {
    const detail::TensorState& state = detail::state_of(input);
    const Shape& shape = sample.result.shape;
    inputs.push_back(
        sample.op->elementwise && state.spec.shape != shape
            ? view_of({shape, state.spec.dtype}, detail::broadcast_strides(state, shape), memory)
            : view_of(state.spec, state.strides, memory));
  }
  for (const OutputLayout& output : outputs_of(sample)) {
    outputs.push_back(view_of(output.spec, output.strides, memory));
  }
  call = {.struct_size = sizeof(FerruleCall),
          .op = static_cast<uint32_t>(sample.op->slot),
          .input_count = static_cast<uint32_t>(inputs.size()),
          .output_count = static_cast<uint32_t>(outputs.size()),
          .inputs = inputs.data(),
          .outputs = outputs.data(),
          .attrs = attrs.data(),
          .error = &error};
}

std::vector<OutputLayout> outputs_of(const Sample& sample) {
  const detail::OpCall call{*sample.op, sample.inputs, sample.attrs,
                            nullptr,    nullptr,       sample.in_place};
  std::vector<OutputLayout> outputs;
  for (uint32_t mask = call.updated_inputs(); mask != 0; mask &= mask - 1) {
    const size_t index = std::countr_zero(mask);
    const Tensor& input = sample.inputs[index];
    outputs.push_back({detail::spec_of(input), input.strides(), index});
  }
  if (outputs.empty()) {
    outputs.push_back(
        {sample.result, sample.result_strides.value_or(detail::contiguous_strides(sample.result))});
  }
  return outputs;
}

std::span<const std::byte> spanned_bytes_of(const Tensor& tensor) {
  const size_t size = detail::spanned_bytes(detail::state_of(tensor));
  return {size != 0 ? static_cast<const std::byte*>(tensor.data()) : nullptr, size};
}

}  // namespace ferrule::conformance::runner
