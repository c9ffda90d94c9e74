// The cases that all ops along one dimension share.
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

void add_forms(Suite& suite, const AlongLines& op, DType dtype) {
  std::vector<Form> forms = standard_forms(dtype);
  if (dtype == DType::f32) {
    forms.push_back({"one_long_line", {70001}});
    forms.push_back({"real_columns", {2, kManyLines}});
    for (const int64_t width : {1, 7, 8, 17, 33, 67}) {
      forms.push_back({numbered("columns", width), {9, width}});
    }
  }
  for (const Form& base : forms) {
    const int rank = base.shape.rank();
    for (int dim = 0; dim < rank; ++dim) {
      const bool is_tried = dim == rank - 1 || (dtype == DType::f32 ? dim < 2 : dim == 1);
      if (!is_tried || (base.shape[dim] == 0 && !op.takes_empty_lines)) continue;
      Form form = base;
      if (rank > 1) form.label += numbered("_dim", dim);
      suite.add(dtype, form, [=](Generator& generator) {
        return Sample{.attrs = op.attrs(dim), .inputs = {generator.random(form.shape, form.first)}};
      });
    }
  }
}

/// Lines that hold a special value first, within, last, twice or throughout, or with its negation.
/// The other lines are full of ties.
Values special_lines(Generator& generator, int64_t length) {
  Values values;
  for (const double special : special_values(generator.dtype())) {
    for (int pattern = 0; pattern < 7; ++pattern) {
      Values line = generator.whole(length, {-3, generator.dtype() == DType::u8 ? 3.0 : -1.0});
      if (pattern == 0) line.front() = special;
      if (pattern == 1 || pattern == 3) line[length / 2] = special;
      if (pattern >= 2 && pattern <= 4) line.back() = special;
      if (pattern == 4) line[1] = -special;
      if (pattern >= 5) std::ranges::fill(line, special);
      if (pattern == 6) line.back() = 1;
      values.insert(values.end(), line.begin(), line.end());
    }
  }
  return values;
}

void add_specials(Suite& suite, const AlongLines& op, DType dtype, int64_t length) {
  for (const int64_t dim : {0, 1}) {
    suite.add(
        dtype, numbered("special", length) + numbered("_dim", dim), [=](Generator& generator) {
          const Values values = special_lines(generator, length);
          const Tensor lines = generator.tensor({std::ssize(values) / length, length}, values,
                                                dim == 0 ? Layout::transposed : Layout::contiguous);
          return Sample{.attrs = op.attrs(dim), .inputs = {dim == 0 ? lines.transpose() : lines}};
        });
  }
}

}  // namespace

void add_along_lines(Suite& suite, const AlongLines& op) {
  for (const DType dtype : op.dtypes) {
    add_forms(suite, op, dtype);
    add_specials(suite, op, dtype, 69);
    if (dtype != DType::i64) continue;
    suite.add(dtype, "wide", [=](Generator& generator) {
      return Sample{.attrs = op.attrs(1), .inputs = {wide_integers(generator, 0).reshape({-1, 3})}};
    });
  }
  add_specials(suite, op, DType::f32, 3);
  for (const ModelShape& model : kModelShapes) {
    suite.add(DType::f32, model.label, [=](Generator& generator) {
      // The last logit is the largest, so that losing it shows in any op.
      Values logits = generator.whole(model.vocabulary, {-5, 5});
      logits.back() = 20;
      return Sample{.attrs = op.attrs(1),
                    .inputs = {generator.tensor({1, model.vocabulary}, logits)}};
    });
  }
  for (int64_t dim = 0; op.differentiable && dim < 3; ++dim) {
    suite.add_differentiable(numbered("gradient_dim", dim), [=](Generator& generator) {
      return Sample{.attrs = op.attrs(dim),
                    .inputs = {generator.tensor({2, 3, 4}, generator.smooth(24))}};
    });
  }
}

}  // namespace ferrule::conformance
