#include "samples/precision.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// Layouts and row lengths for a dtype of several elements to the block.
std::vector<Form> block_forms(DType dtype) {
  const int64_t block = block_elements(dtype);
  std::vector<Form> forms = layout_forms({2, 3, 2 * block});
  forms.insert(forms.end(), {{"one_block", {block}},
                             {"five_blocks", {5 * block}},
                             {"rank_8", {2, 1, 2, 1, 1, 2, 1, block}},
                             {"empty", {0, block}},
                             {"large", {53, 1280}}});
  if (dtype == DType::q8_0) forms.push_back({"real_rows", {kManyLines, block}});
  if (dtype == DType::q8_0 || dtype == DType::q4_k) forms.push_back({"typical", {2, 6, 256}});
  if (dtype != DType::bits) return forms;
  for (const int64_t length : {1, 7, 63, 65, 129}) {
    forms.push_back({numbered("tail", length), {3, length}});
  }
  return forms;
}

void add_copies(Suite& suite, DType dtype, const Form& form, DType result) {
  suite.add(dtype, form, [=](Generator& generator) {
    return Sample{.inputs = {generator.random(form.shape, form.first)},
                  .result = {form.shape, result}};
  });
}

void add_cast(Suite& suite) {
  // Ties and overflow in f16 and bf16, and the ends of each integer's range.
  Values edges{1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8,
               0x1p-25,     0x3p-25,     65520,      0x1.ffp127};
  edges.insert(edges.end(), {2049, 257, 0x1p24 + 0x1p16 + 1, 127, -128, 255, 0x1p31, -0x1p31, -1});
  for (const DType target : kPlain) {
    add_elementwise(suite, {.dtypes = kPlain,
                            .range = {-300, 300},
                            .edges = edges,
                            .differentiable = target == DType::f32,
                            .result = target,
                            .prefix = "to_" + to_string(target) + "_"});
  }
  for (const DType dtype : kQuantized) {
    for (const DType target : kFloats) {
      for (Form form : block_forms(dtype)) {
        if (target != DType::f32 && form.label != "padded" && form.label != "five_blocks") continue;
        form.label = "to_" + to_string(target) + "_" + form.label;
        add_copies(suite, dtype, form, target);
      }
    }
  }
}

// A block's scales times its integers fit in f32 exactly, so only adding an offset rounds, and the
// order of the factors decides no more than the sign of a zero.
Values cast_bounds(const Evidence& evidence) {
  const DType source = evidence.sample.inputs[0].dtype();
  if (block_elements(source) == 1) return {};
  Values bounds = either_zero(evidence);
  for (size_t i = 0; i < bounds.size(); ++i) {
    const double magnitude = std::abs(evidence.want[i]);
    if (magnitude <= largest_flushed_weight(source)) bounds[i] = magnitude;
  }
  return bounds;
}

void add_copy(Suite& suite) {
  add_elementwise(suite, {.dtypes = kPlain});
  for (const DType dtype : kPlain) {
    const Form form{"large_transposed", {131, 517}, Layout::transposed};
    add_copies(suite, dtype, form, dtype);
  }
  for (const Form& form : layout_forms({3, 19}))
    add_copies(suite, DType::bool_, form, DType::bool_);
  for (const Form& form : block_forms(DType::bits))
    add_copies(suite, DType::bits, form, DType::bits);
  for (const DType dtype : kQuantized) {
    for (const Form& form : block_forms(dtype)) add_copies(suite, dtype, form, dtype);
  }
}

void add_fill(Suite& suite) {
  for (const DType dtype : kPlain) {
    const auto add = [&](const Form& form, double value) {
      suite.add(dtype, form, [=](Generator&) {
        return Sample{.attrs = FerruleValueAttrs{.value = value}, .result = {form.shape, dtype}};
      });
    };
    for (const Form& form : standard_forms(dtype)) {
      if (form.first != Layout::contiguous && form.output == Layout::contiguous) continue;
      add(form, is_float(dtype) ? 0.7 : 93);
    }
    Values values = special_values(dtype);
    if (is_float(dtype)) values.insert(values.end(), {1e300, 1 + 0x1p-11 + 0x1p-40});
    if (dtype == DType::i64) values = {0, -1, 0x1p53 - 1, 1 - 0x1p53, 0x1p31, 0x1p32 + 1};
    for (int64_t i = 0; i < std::ssize(values); ++i) add({numbered("special", i), {37}}, values[i]);
  }
}

const OpSamples kCast(FERRULE_OP_CAST, add_cast, cast_bounds);
const OpSamples kCopy(FERRULE_OP_COPY, add_copy);
const OpSamples kFill(FERRULE_OP_FILL, add_fill);

}  // namespace
}  // namespace ferrule::conformance
