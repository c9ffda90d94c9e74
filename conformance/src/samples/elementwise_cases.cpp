// The cases that all elementwise ops share.
#include <cmath>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// `draw(input, count)` gives each input's values.
Sample sample_of(const Elementwise& op, const Generator& generator, const Form& form,
                 const std::function<Values(size_t input, int64_t count)>& draw) {
  const DType dtype = generator.dtype();
  Sample sample{.attrs = op.attrs, .result = {form.shape, op.result.value_or(dtype)}};
  for (size_t input = 0; input < op.inputs; ++input) {
    Values values = draw(input, form.shape.element_count());
    if (op.adjust != nullptr) {
      for (double& value : values) value = op.adjust(dtype, input, value);
    }
    sample.inputs.push_back(generator.tensor(form.shape, values, form.layout(input)));
  }
  return sample;
}

bool clearly_differ(double a, double b) {
  return std::abs(a - b) > 0.1 * std::max({std::abs(a), std::abs(b), 1.0});
}

/// A value for each input, whose result is unlike what a careless tail leaves: above all a copy of
/// an input, and then zero.
Values telling_element(const Elementwise& op, uint32_t slot, Generator& generator) {
  constexpr int64_t kCandidates = 64;
  std::vector<Values> drawn;
  const Sample trial = sample_of(op, generator, {"", {kCandidates}}, [&](size_t, int64_t count) {
    return drawn.emplace_back(generator.ordinary(count, op.range));
  });
  const Values results = values_of(
      detail::run({detail::slot_definition(slot), trial.inputs, trial.attrs, &trial.result}));
  std::vector<int> scores(kCandidates);
  for (const Tensor& input : trial.inputs) {
    const Values values = values_of(input);
    const int worth = &input == trial.inputs.data() ? 8 : 2;
    for (int64_t i = 0; i < kCandidates; ++i) {
      if (clearly_differ(results[i], values[i])) scores[i] += worth;
    }
  }
  for (int64_t i = 0; i < kCandidates; ++i) {
    if (clearly_differ(results[i], 0)) ++scores[i];
  }
  const auto best = std::ranges::max_element(scores) - scores.begin();
  Values element;
  for (const Values& values : drawn) element.push_back(values[best]);
  return element;
}

std::vector<Form> forms_of(const Elementwise& op, DType dtype) {
  using enum Layout;
  std::vector<Form> forms = standard_forms(dtype);
  if (dtype == DType::f32) forms.push_back({"real_columns", {2, kManyLines}, padded, broadcast});
  if (op.inputs > 1) {
    forms.push_back({"second_scalar", {37}, contiguous, broadcast});
    forms.push_back({"first_scalar", {37}, broadcast, contiguous});
    forms.push_back({"second_row", {5, 37}, contiguous, broadcast});
  }
  // The casts between other dtypes than f32 are many, and alike.
  if (op.result && op.result != DType::f32 && dtype != DType::f32) {
    std::erase_if(forms, [](const Form& form) { return form.label == "typical"; });
  }
  if (!op.result) {
    forms.push_back({.label = "in_place", .shape = {3, 37}, .in_place = true});
    forms.push_back({"in_place_strided", {3, 37}, strided, contiguous, contiguous, true});
  }
  return forms;
}

/// The first two inputs run through all pairs of the list.
void add_listed(Suite& suite, const Elementwise& op, DType dtype, const Form& form,
                const Values& list) {
  suite.add(dtype, form, [=](Generator& generator) {
    return sample_of(op, generator, form, [&](size_t input, int64_t count) {
      Values values(count);
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = list[(i + input * (i / list.size() + 1)) % list.size()];
      }
      return values;
    });
  });
}

void add_sweep(Suite& suite, const Elementwise& op, DType dtype) {
  const Form form{op.prefix + "sweep", {dtype == DType::f32 ? 2217 : 555}};
  suite.add(dtype, form, [=](Generator& generator) {
    return sample_of(op, generator, form, [&](size_t input, int64_t count) {
      Values values = generator.any_magnitude(count);
      // Half of the later operands stay close in size to the first, and half do not.
      for (int64_t i = 0; input > 0 && i < count / 4; ++i) {
        const int64_t from = generator.below(count);
        std::swap(values[from], values[generator.below(count)]);
      }
      return values;
    });
  });
}

}  // namespace

void add_elementwise_values(Suite& suite, const Elementwise& op) {
  for (const DType dtype : op.dtypes) {
    Values list = special_values(dtype);
    for (const double edge : around(op.edges, dtype)) list.push_back(edge);
    const int64_t size = std::ssize(list);
    const int64_t count = size * (op.inputs > 1 ? size : 3);
    add_listed(suite, op, dtype, {op.prefix + "special", {count}}, list);
  }
  if (!op.differentiable) return;
  for (const Layout layout : {Layout::contiguous, Layout::transposed}) {
    const bool is_plain = layout == Layout::contiguous;
    const Form form{op.prefix + (is_plain ? "gradient" : "gradient_strided"), {2, 5}, layout};
    suite.add_differentiable(form.label, [=](Generator& generator) {
      Sample sample = sample_of(op, generator, form, [&](size_t, int64_t count) {
        return generator.smooth(count, op.range.low >= 0);
      });
      // A broadcast input's gradient is a sum.
      if (!is_plain && op.inputs > 1) sample.inputs.back() = sample.inputs.back().slice(0, 0, 1);
      return sample;
    });
  }
}

void add_elementwise_range(Suite& suite, const Elementwise& op, Range range) {
  const Form form{op.prefix + "range", {4099}};
  suite.add(DType::f32, form, [=](Generator& generator) {
    return sample_of(op, generator, form,
                     [&](size_t, int64_t count) { return generator.ordinary(count, range); });
  });
}

void add_elementwise(Suite& suite, const Elementwise& op) {
  for (const DType dtype : op.dtypes) {
    for (Form form : forms_of(op, dtype)) {
      form.label = op.prefix + form.label;
      suite.add(dtype, form, [=, slot = suite.slot()](Generator& generator) {
        const Values last = telling_element(op, slot, generator);
        return sample_of(op, generator, form, [&](size_t input, int64_t count) {
          Values values = generator.ordinary(count, op.range);
          if (count != 0) values.back() = last[input];
          return values;
        });
      });
    }
    // Kernels often have separate code for short and for strided rows.
    const Values list = special_values(dtype);
    add_listed(suite, op, dtype, {op.prefix + "special_short", {7}}, list);
    add_listed(suite, op, dtype, {op.prefix + "special_strided", {69}, Layout::strided}, list);
    if (is_float(dtype)) add_sweep(suite, op, dtype);
    if (dtype != DType::i64) continue;
    suite.add(dtype, op.prefix + "wide", [=](Generator& generator) {
      const Tensor first = wide_integers(generator, 0);
      Sample sample{.attrs = op.attrs,
                    .inputs = {first},
                    .result = {first.shape(), op.result.value_or(dtype)}};
      while (sample.inputs.size() < op.inputs) {
        sample.inputs.push_back(wide_integers(generator, std::ssize(sample.inputs) + 1));
      }
      return sample;
    });
  }
  add_elementwise_values(suite, op);
}

}  // namespace ferrule::conformance
