#include "sample.hpp"

#include "base/text.hpp"
#include "cases/entries/attribute_reader.hpp"

namespace ferrule::conformance {
namespace {

template <class Number>
Number field_value(const Sample& sample, const detail::AttributeField& field, size_t index) {
  Number value;
  std::memcpy(&value, sample.attrs.data() + field.offset + index * sizeof(value), sizeof(value));
  return value;
}

}  // namespace

// By hand, since the library would write NaN and the infinities as null.
std::string attributes_json(const Sample& sample) {
  std::vector<std::string> members;
  for (const detail::AttributeField& field : sample.op->attributes) {
    std::vector<std::string> values(field.count);
    for (size_t index = 0; index < field.count; ++index) {
      values[index] = field.is_real ? json_number(field_value<double>(sample, field, index))
                                    : std::to_string(field_value<int64_t>(sample, field, index));
    }
    const std::string value = field.count == 1 ? values[0] : "[" + join(values) + "]";
    members.push_back(fmt::format(R"("{}": {})", field.name, value));
  }
  return "{" + join(members) + "}";
}

std::string describe(const Sample& sample) {
  std::vector<std::string> inputs;
  for (const Tensor& input : sample.inputs) {
    inputs.push_back(fmt::format("{} strides {}", to_string(input), to_string(input.strides())));
    if (const size_t offset = detail::state_of(input).byte_offset; offset != 0) {
      inputs.back() += fmt::format(" from byte {}", offset);
    }
  }
  std::string text = fmt::format("{}({}) -> {}{}", sample.op->name, join(inputs),
                                 to_string(sample.result.dtype), to_string(sample.result.shape));
  if (sample.in_place || sample.op->updates != 0) {
    text += " in place";
  } else {
    text += " strides " +
            to_string(sample.result_strides.value_or(detail::contiguous_strides(sample.result)));
  }
  return sample.op->attributes.empty() ? text : text + " with " + attributes_json(sample);
}

}  // namespace ferrule::conformance
