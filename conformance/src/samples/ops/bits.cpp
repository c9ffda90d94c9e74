#include "samples/ops/bits.hpp"

#include "ferrule/ops.hpp"

namespace ferrule::conformance {
namespace {

/// Bits lie along a dimension, so a scalar has none.
std::vector<Form> row_forms(DType dtype) {
  std::vector<Form> forms = standard_forms(dtype);
  std::erase_if(forms, [](const Form& form) { return form.shape.empty(); });
  forms.push_back({"padded_words", {5, 200}, Layout::padded, Layout::padded, Layout::padded});
  forms.push_back({"no_columns", {3, 0}});
  if (dtype == DType::f32) forms.push_back({"long_row", {140001}});
  return forms;
}

void add_pack_bits(Suite& suite) {
  for (const DType dtype : kPlain) {
    for (const Form& form : row_forms(dtype)) {
      suite.add(dtype, form, [=](Generator& generator) {
        return Sample{.inputs = {generator.random(form.shape, form.first)}};
      });
    }
    suite.add(dtype, "special", [=](Generator& generator) {
      const Values specials = special_values(dtype);
      Values values(150);
      for (size_t i = 0; i < values.size(); ++i) values[i] = specials[i % specials.size()];
      return Sample{.inputs = {generator.tensor({std::ssize(values)}, values)}};
    });
  }
}

void add_unpack_bits(Suite& suite) {
  for (const DType dtype : kFloats) {
    const auto add = [&](const Form& form, double zero, double one) {
      suite.add(dtype, form, [=](Generator& generator) {
        return Sample{.attrs = FerruleUnpackAttrs{.zero = zero, .one = one},
                      .inputs = {generator.as(DType::bits).random(form.shape, form.first)},
                      .result = {form.shape, dtype}};
      });
    };
    for (const Form& form : row_forms(dtype)) add(form, -0.3, 1.7);
    add({"zero_and_one", {3, 70}}, 0, 1);
    add({"special", {3, 70}}, -0.0, kInfinite);
    add({"denormal", {3, 70}}, kSmallestDenormal, kLargestF32);
  }
}

/// Forms whose shape is [m, k, n].
std::vector<Form> linear_forms() {
  std::vector<Form> forms = layout_forms({7, 150, 21});
  forms.insert(forms.end(), {{"sliced", {7, 128, 21}, Layout::padded},
                             {"one_element", {1, 1, 1}},
                             {"no_rows", {0, 5, 3}},
                             {"no_depth", {3, 0, 5}},
                             {"no_depth_or_bias", {3, 0, 4}},
                             {"no_columns", {3, 5, 0}}});
  for (const int64_t length : tail_lengths(DType::f32)) {
    forms.push_back({numbered("depth", length), {1 + length % 6, length, 5}});
    forms.push_back({numbered("columns", length), {1 + length % 9, 70, length}});
    forms.push_back({numbered("batch", length), {8 + length % 27, length, 64 + length % 5}});
  }
  return forms;
}

void add_bits_linear_form(Suite& suite, DType activations, Form form, Content content) {
  form.label = to_string(activations) + ("_input_" + form.label);
  suite.add(DType::bits, form, [=](Generator& generator) {
    const Shape& sizes = form.shape;
    Sample sample{
        .inputs = {generator.as(activations).factor({sizes[0], sizes[1]}, form.first, content),
                   generator.random({sizes[2], sizes[1]}, form.others)}};
    if ((sizes[0] + sizes[2]) % 2 == 0) {
      sample.inputs.push_back(generator.as(DType::f32).factor({sizes[2]}, form.others, content));
    }
    return sample;
  });
}

const OpSamples kPackBits(FERRULE_OP_PACK_BITS, add_pack_bits);
const OpSamples kUnpackBits(FERRULE_OP_UNPACK_BITS, add_unpack_bits);

}  // namespace

void add_bit_linear(Suite& suite) {
  for (const DType activations : {DType::bits, DType::f32}) {
    const auto add = [&](const Form& form, Content content) {
      add_bits_linear_form(suite, activations, form, content);
    };
    for (const Form& form : linear_forms()) add(form, Content::ordinary);
    add({"large", {37, 784, 301}}, Content::whole);
    add({"deep", {5, 4500, 35}}, Content::whole);
    add({"wide", {9, 70, 2100}}, Content::whole);
    add({"tall", {1100, 330, 18}}, Content::whole);
    add({"deep_batch", {19, 4321, 131}, Layout::padded}, Content::whole);
    add({"typical", {10, 128, 24}}, Content::ordinary);
    add({"real_tinyfoa", {2, 784, 2000}}, Content::whole);
    add({"real_tinyfoa_batch", {100, 2000, 9}}, Content::whole);
    add({"real_rows", {kManyLines, 3, 2}}, Content::whole);
    add({"real_columns", {2, 3, kManyLines}}, Content::whole);
    add({"special_batch", {19, 21, 77}}, Content::special);
    add({"denormal_batch", {17, 19, 66}}, Content::tiny);
    add({"special", {19, 21, 37}}, Content::special);
    add({"denormal", {7, 19, 22}}, Content::tiny);
  }
  // The largest counts, which overflow a narrow counter.
  suite.add(DType::bits, "all_ones", [](Generator& generator) {
    const Tensor ones = pack_bits(generator.as(DType::f32).random({5, 70000}, {}, {1, 2}));
    return Sample{.inputs = {ones, ones}};
  });
}

Values bit_linear_bounds(const Evidence& evidence) {
  Sample unpacked = evidence.sample;
  std::vector<Tensor>& inputs = unpacked.inputs;
  if (inputs[0].dtype() == DType::bits) inputs[0] = unpack_bits(inputs[0]);
  inputs[1] = unpack_bits(inputs[1], -1, 1);
  return sum_of_products_bounds({evidence.reference, unpacked, evidence.output, evidence.want},
                                inputs[0].shape(1) + 1);
}

}  // namespace ferrule::conformance
