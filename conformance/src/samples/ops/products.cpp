#include <cmath>
#include <numeric>

#include "samples/ops/bits.hpp"
#include "samples/precision.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// A form whose shape is [batch..., m, k, n].
std::vector<Form> product_forms(DType dtype) {
  std::vector<Form> forms = layout_forms({7, 19, 21});
  forms.insert(forms.end(),
               {{"second_transposed", {7, 19, 21}, Layout::contiguous, Layout::transposed},
                {"both_transposed", {7, 19, 21}, Layout::transposed},
                {"one_element", {1, 1, 1}},
                {"one_row", {1, 131, 37}},
                {"one_column", {37, 131, 1}},
                {"outer_product", {19, 1, 37}},
                {"no_rows", {0, 5, 3}},
                {"no_depth", {3, 0, 5}},
                {"no_columns", {3, 5, 0}},
                {"several_tiles", {29, 70, 67}},
                {"whole_tiles", {64, 64, 64}},
                {"whole_tiles_row", {1, 256, 256}},
                {"typical", {10, 64, 24}},
                {"typical_row", {1, 256, 24}}});
  if (dtype == DType::f32) forms.push_back({"typical_strided", {10, 64, 24}, Layout::strided});
  for (const int64_t length : tail_lengths(dtype)) {
    forms.push_back({numbered("depth", length), {1 + length % 3, length, 5}});
    forms.push_back({numbered("columns", length), {1 + length % 7, 5, length}});
    if (length <= 33) forms.push_back({numbered("rows", length), {length, 5, 19}});
  }
  return forms;
}

/// Sizes that are split over threads and cache blocks.
std::vector<Form> large_forms() {
  return {{"large", {131, 150, 141}}, {"deep", {13, 2100, 35}},     {"wide", {9, 40, 2100}},
          {"tall", {1100, 33, 18}},   {"large_row", {1, 530, 301}}, {"long_dot", {1, 70001, 1}}};
}

/// Each has one long side, or two, of a real layer. Narrow weights meet the longest alone.
std::vector<Form> real_forms(DType dtype) {
  std::vector<Form> forms{
      {"real_rows", {kManyLines, 2, 3}},        {"real_columns", {3, 2, kManyLines}},
      {"real_columns_row", {1, 3, kManyLines}}, {"real_depth", {2, kManyLines, 3}},
      {"real_whole_tiles", {128, 128, 256}},    {"real_smollm2_layer", {1, 576, 1536}}};
  if (dtype != DType::f32) return forms;
  forms.insert(forms.end(), {{"real_cnn", {2, 1568, 128}},
                             {"real_cnn_batch", {64, 1568, 10}},
                             {"real_cnn_gradient", {128, 4, 1568}},
                             {"real_tinyfoa", {100, 2000, 10}}});
  for (const ModelShape& model : kModelShapes) {
    const std::string label = model.label;
    forms.push_back({label + "_up", {1, model.width, 19}});
    forms.push_back({label + "_down", {5, model.hidden, 7}});
    forms.push_back({label + "_logits", {1, 2, model.vocabulary}});
  }
  return forms;
}

Shape with_matrix(const Shape& sizes, int64_t rows, int64_t columns) {
  Shape shape(std::span(sizes.begin(), sizes.size() - 3));
  shape.push_back(rows);
  shape.push_back(columns);
  return shape;
}

Sample matmul_sample(Generator& generator, const Form& form, Content content) {
  const int64_t* sizes = form.shape.end() - 3;
  return {.inputs = {
              generator.factor(with_matrix(form.shape, sizes[0], sizes[1]), form.first, content),
              generator.factor(with_matrix(form.shape, sizes[1], sizes[2]), form.others, content)}};
}

void add_matmul(Suite& suite) {
  for (const DType dtype : kFloats) {
    const auto add = [&](const Form& form, Content content = Content::ordinary) {
      suite.add(dtype, form, matmul_sample, form, content);
    };
    for (const Form& form : product_forms(dtype)) add(form);
    for (Form form : layout_forms({2, 3, 5, 9, 17})) {
      form.label += "_batches";
      add(form);
    }
    suite.add(dtype, "rank_8", [](Generator& generator) {
      return Sample{.inputs = {generator.random({2, 3, 1, 2, 2, 2, 3, 5}),
                               generator.random({2, 3, 1, 2, 2, 2, 5, 4}, Layout::broadcast)}};
    });
    add({"no_batches", {0, 3, 4, 5}});
    add({"many_batches", {37, 9, 17, 19}});
    add({"special", {19, 21, 37}}, Content::special);
    add({"special_row", {1, 37, 37}}, Content::special);
    add({"denormal", {7, 19, 21}}, Content::tiny);
    if (dtype == DType::bf16) continue;
    for (const Form& form : real_forms(dtype)) add(form, Content::whole);
    if (dtype != DType::f32) continue;
    for (const Form& form : large_forms()) add(form, Content::whole);
    add({"real_batches", {kManyLines, 1, 2, 2}});
    add({"typical_batches", {2, 10, 32, 24}});
  }
  suite.add_differentiable("gradient", [](Generator& generator) {
    return matmul_sample(generator, {.shape = {2, 3, 4, 5}}, Content::ordinary);
  });
}

Values product_bounds(const Evidence& evidence) {
  const std::vector<Tensor>& inputs = evidence.sample.inputs;
  return sum_of_products_bounds(evidence, inputs[0].shape(-1) + (inputs.size() == 3 ? 1 : 0));
}

/// The generator's dtype is the weight's. Half of the samples have a bias.
Sample linear_sample(Generator& generator, DType activations, const Form& form, Content content) {
  const Shape& sizes = form.shape;
  Generator separate = generator.as(activations);
  Generator& other = activations == generator.dtype() ? generator : separate;
  Sample sample{.inputs = {other.factor({sizes[0], sizes[1]}, form.first, content),
                           generator.factor({sizes[2], sizes[1]}, form.others, content)}};
  if ((sizes[0] + sizes[2]) % 2 == 0) {
    sample.inputs.push_back(other.factor({sizes[2]}, form.others, content));
  }
  return sample;
}

void add_linear_form(Suite& suite, DType activations, DType weight, Form form,
                     Content content = Content::ordinary) {
  if (is_float(weight) && weight != activations) form.label = "f32_input_" + form.label;
  suite.add(weight, form, linear_sample, activations, form, content);
}

void add_float_linear(Suite& suite, DType activations, DType weight) {
  const auto add = [&](const Form& form, Content content) {
    add_linear_form(suite, activations, weight, form, content);
  };
  for (const Form& form : product_forms(weight)) add(form, Content::ordinary);
  add({"special", {19, 21, 37}}, Content::special);
  add({"special_row", {1, 37, 37}}, Content::special);
  add({"denormal", {7, 19, 22}}, Content::tiny);
  if (activations != DType::f32) return;
  for (const Form& form : large_forms()) add(form, Content::whole);
  for (const Form& form : real_forms(weight)) add(form, Content::whole);
}

/// The allowance for 8-bit activations would hide a lost block of a long, dense row.
void add_sparse_linear(Suite& suite, DType weight, const std::string& label, const Shape& sizes) {
  suite.add(weight, label, [=](Generator& generator) {
    Values values(sizes[0] * sizes[1]);
    for (size_t i = 0; i < values.size(); i += 37) values[i] = generator.uniform({-4, 4});
    return Sample{.inputs = {generator.as(DType::f32).tensor({sizes[0], sizes[1]}, values),
                             generator.random({sizes[2], sizes[1]})}};
  });
}

void add_real_quantized_linear(Suite& suite, DType weight) {
  const int64_t block = block_elements(weight);
  for (const ModelShape& model : kModelShapes) {
    const std::string label = model.label;
    if (model.width % block == 0)
      add_sparse_linear(suite, weight, label + "_up", {5, model.width, 3});
    add_sparse_linear(suite, weight, label + "_down", {1, model.hidden, 3});
  }
  add_sparse_linear(suite, weight, "real_whole_tiles", {64, 256, 64});
  add_sparse_linear(suite, weight, "real_whole_tiles_row", {1, 512, 256});
  // The commonest types stand for the rest, since such a weight takes long to check.
  if (weight == DType::q4_0 || weight == DType::q8_0) {
    add_linear_form(suite, DType::f32, weight, {"real_rows", {kManyLines, block, 1}});
    add_linear_form(suite, DType::f32, weight, {"real_columns", {2, block, kManyLines}});
    add_sparse_linear(suite, weight, "real_whole_tiles_prompt", {128, 256, 128});
    add_sparse_linear(suite, weight, "real_smollm2_layer", {1, 576, 1536});
  }
  if (weight == DType::q4_0 || weight == DType::q8_0 || weight == DType::q4_k ||
      weight == DType::q6_k) {
    add_linear_form(suite, DType::f32, weight, {"real_columns_row", {1, block, kManyLines}});
  }
}

void add_quantized_linear(Suite& suite, DType weight) {
  const int64_t block = block_elements(weight);
  std::vector<Form> forms = layout_forms({3, 2 * block, 5});
  forms.insert(forms.end(), {{"no_rows", {0, block, 3}},
                             {"no_depth", {3, 0, 5}},
                             {"no_columns", {3, block, 0}},
                             {"large", {18, 1280, 37}},
                             {"large_row", {1, 512, 261}},
                             {"typical", {5, 256, 12}},
                             {"typical_row", {1, 256, 24}}});
  for (const int64_t count : {1, 2, 3, 4, 5, 9}) {
    forms.push_back({numbered("blocks", count), {count, count * block, 19 - count / 2}});
  }
  // One row is how a language model decodes, and is likely to have a kernel of its own.
  for (Form form : layout_forms({1, 2 * block, 51})) {
    form.label += "_row";
    forms.push_back(form);
  }
  for (const Form& form : forms) add_linear_form(suite, DType::f32, weight, form);

  // The allowance for 8-bit activations could hide one wrong weight in a dense row. These rows each
  // select a single weight, and the last is all zeros, which leaves no scale to divide by.
  suite.add(weight, "single_weights", [=](Generator& generator) {
    const int64_t depth = block < 256 ? 3 * block : block;
    Values rows((depth + 1) * depth);
    for (int64_t row = 0; row < depth; ++row) rows[row * depth + row] = generator.uniform({1, 2});
    return Sample{.inputs = {generator.as(DType::f32).tensor({depth + 1, depth}, rows),
                             generator.random({5, depth})}};
  });
  for (const int64_t rows : {1, 4}) {
    add_sparse_linear(suite, weight, numbered("sparse_rows", rows), {rows, 768, 21});
  }
  add_real_quantized_linear(suite, weight);
}

void add_linear(Suite& suite) {
  for (const DType dtype : kFloats) {
    add_float_linear(suite, dtype, dtype);
    if (dtype != DType::f32) add_float_linear(suite, DType::f32, dtype);
  }
  for (const DType dtype : kQuantized) add_quantized_linear(suite, dtype);
  add_bit_linear(suite);
  suite.add_differentiable("gradient", [](Generator& generator) {
    return linear_sample(generator, DType::f32, {.shape = {3, 4, 5}}, Content::ordinary);
  });
}

/// How far rounding to 8 bits may move each x: half a step of 1/127 of the largest magnitude among
/// its neighbours, but never past 0. The step itself may be kept in f16.
Values rounding_errors(const Values& x, int64_t depth) {
  constexpr int64_t kNeighbours = 256;
  Values errors(x.size());
  for (int64_t row = 0; row < std::ssize(x); row += depth) {
    for (int64_t start = 0; start < depth; start += kNeighbours) {
      const auto first = x.begin() + row + std::max<int64_t>(start - kNeighbours, 0);
      const auto last = x.begin() + row + std::min(start + 2 * kNeighbours, depth);
      const double half_step = *std::max_element(first, last) / 254;
      for (int64_t i = row + start; i < row + std::min(start + kNeighbours, depth); ++i) {
        errors[i] = std::min(x[i], half_step) + 0x1p-10 * x[i];
      }
    }
  }
  return errors;
}

Values linear_bounds(const Evidence& evidence) {
  const std::vector<Tensor>& inputs = evidence.sample.inputs;
  if (inputs[1].dtype() == DType::bits) return bit_linear_bounds(evidence);
  const int64_t depth = inputs[0].shape(1);
  if (is_float(inputs[1].dtype()) || depth == 0) return product_bounds(evidence);

  const Values x = values_of(finite_magnitudes(inputs[0]));
  const Tensor weight = finite_magnitudes(inputs[1]);
  Values bounds = evidence.rerun(
      {tensor_of(evidence.reference, detail::spec_of(inputs[0]), rounding_errors(x, depth)),
       weight});

  // A kernel may sum a block's scaled integers and its offset apart. Those cancel, so the f32 error
  // follows the row's largest weight, which is at least half of either.
  const int64_t columns = weight.shape(0);
  const Values bias =
      inputs.size() == 3 ? values_of(finite_magnitudes(inputs[2])) : Values(columns);
  const auto* weights = static_cast<const float*>(weight.data());
  Values largest(columns);
  for (int64_t column = 0; column < columns; ++column) {
    largest[column] = *std::max_element(weights + column * depth, weights + (column + 1) * depth);
  }
  for (int64_t row = 0; row < inputs[0].shape(0); ++row) {
    const double total = std::accumulate(&x[row * depth], &x[row * depth] + depth, 0.0);
    for (int64_t column = 0; column < columns; ++column) {
      double& bound = bounds[row * columns + column];
      bound += summation_bound(static_cast<double>(depth + 1),
                               4 * total * largest[column] + bias[column]) +
               total * largest_flushed_weight(inputs[1].dtype());
      if (!std::isfinite(evidence.want[row * columns + column])) bound = kInfinite;
    }
  }
  return bounds;
}

const OpSamples kMatmul(FERRULE_OP_MATMUL, add_matmul, product_bounds);
const OpSamples kLinear(FERRULE_OP_LINEAR, add_linear, linear_bounds);

}  // namespace
}  // namespace ferrule::conformance
