#include "samples/suite.hpp"

#include "base/refuse.hpp"

namespace ferrule::conformance {
namespace {

struct Entry {
  void (*add_cases)(Suite&);
  BoundRule rule;
};

// Constant-initialized, so it is ready before any OpSamples is constructed.
constinit std::array<Entry, FERRULE_OP_COUNT> entries{};

}  // namespace

OpSamples::OpSamples(uint32_t slot, void (*add_cases)(Suite&), BoundRule rule) noexcept {
  entries[slot] = {add_cases, rule};
}

BoundRule bound_rule(uint32_t slot) { return entries.at(slot).rule; }

std::vector<Case> builtin_cases() {
  std::vector<Case> cases;
  for (uint32_t slot = 0; slot < FERRULE_OP_COUNT; ++slot) {
    const size_t before = cases.size();
    Suite suite(slot, cases);
    if (entries[slot].add_cases != nullptr) entries[slot].add_cases(suite);
    if (cases.size() != before) continue;
    suite.add(DType::f32, "no_samples", [](Generator&) -> Sample {
      refuse("this op has no samples; define an OpSamples in conformance/src/samples");
    });
  }
  return cases;
}

void Suite::add(DType dtype, const std::string& label, Make make) {
  add(dtype, Form{.label = label}, std::move(make));
}

void Suite::add(DType dtype, const Form& form, Make make) {
  // The gaps make these cases slow, so one dtype stands for all.
  const bool is_far =
      form.first == Layout::far || form.others == Layout::far || form.output == Layout::far;
  if (is_far && dtype != DType::f32) return;
  const detail::OpDefinition& op = detail::slot_definition(slot_);
  const std::string name = std::string(op.name) + "/" + to_string(dtype) + "/" + form.label;
  auto complete = [&op, name, dtype, output = form.output, in_place = form.in_place,
                   make = std::move(make)](const Context& reference, uint64_t seed) {
    Generator generator(reference, dtype, name, seed);
    Sample sample = make(generator);
    sample.op = &op;
    sample.in_place = in_place;
    sample.result = detail::infer({op, sample.inputs, sample.attrs, &sample.result, &reference});
    if (output != Layout::contiguous && op.updates == 0) {
      sample.result_strides = strides_of(sample.result, output);
    }
    return sample;
  };
  cases_.push_back({name, slot_, dtype, std::move(complete)});
}

void Suite::add_differentiable(const std::string& label, Make make) {
  add(DType::f32, label, [make = std::move(make)](Generator& generator) {
    Sample sample = make(generator);
    sample.differentiable = true;
    return sample;
  });
}

Tensor wide_integers(Generator& generator, int64_t shift) {
  constexpr int64_t kHalfway = (int64_t{1} << 60) + (int64_t{1} << 36);  // between two f32
  std::vector<int64_t> values;
  for (const int64_t middle : {int64_t{1} << 53, -(int64_t{1} << 62), kHalfway, INT64_MAX - 1,
                               INT64_MIN + 1, int64_t{1} << 32}) {
    for (int64_t index = 0; index < 3; ++index)
      values.push_back(middle - 1 + (2 * index + shift * index) % 3);
  }
  return generator.tensor({}, {0}).context().from_data({std::ssize(values)}, values);
}

std::string numbered(std::string_view name, int64_t number) {
  return std::string(name) + "_" + std::to_string(number);
}

std::vector<int64_t> tail_lengths(DType dtype) {
  if (dtype != DType::f32) return {1, 15, 33, 64, 131};
  std::vector<int64_t> lengths;
  for (int64_t length = 1; length <= 67; ++length) lengths.push_back(length);
  lengths.insert(lengths.end(), {127, 128, 129, 255, 256, 257});
  return lengths;
}

std::vector<Form> layout_forms(const Shape& shape) {
  using enum Layout;
  return {{"offset", shape, offset},
          {"padded", shape, padded, contiguous, padded},
          {"strided", shape, strided},
          {"transposed", shape, transposed, contiguous},
          {"broadcast", shape, broadcast, repeated},
          {"mixed_layouts", shape, repeated, transposed, transposed},
          {"strided_output", shape, contiguous, contiguous, strided},
          {"far", shape, far, contiguous},
          {"far_others", shape, contiguous, far},
          {"far_output", shape, contiguous, contiguous, far}};
}

std::vector<Form> standard_forms(DType dtype) {
  std::vector<Form> forms = layout_forms({3, 4, 19});
  Shape shape;
  for (const int64_t extent : {5, 3, 2, 1, 3, 2, 2, 3}) {
    if (dtype == DType::f32 || shape.empty())
      forms.push_back({numbered("rank", shape.rank()), shape});
    shape.push_back(extent);
  }
  forms.push_back({"rank_8", shape, Layout::transposed, Layout::strided});
  forms.push_back({"empty", {3, 0, 2}});
  for (const int64_t length : tail_lengths(dtype)) {
    forms.push_back({numbered("tail", length), {length}});
  }
  forms.push_back({"whole_tiles", {32, 128}});
  if (dtype == DType::f32) {
    forms.push_back({"whole_tiles_transposed", {64, 64}, Layout::transposed});
    forms.push_back({"rank_8_contiguous", shape});
    forms.push_back({"far_elements", {2}, Layout::far});
    forms.push_back({"empty_vector", {0}});
    forms.push_back({"large", {67, 1051}});
    forms.push_back({"real_rows", {kManyLines, 2}});
    forms.push_back({"real_rows_transposed", {kManyLines, 2}, Layout::transposed});
    forms.push_back({"typical_strided", {2, 12, 131}, Layout::strided});
  } else {
    forms.push_back({"long", {2, 1051}});
    if (dtype == DType::f16) forms.push_back({"real_rows", {kManyLines, 2}});
  }
  forms.push_back({"typical", {2, 12, 131}});
  return forms;
}

}  // namespace ferrule::conformance
