#include <utility>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// The form's shape is that of the elements which the index picks, and x has `extent` along `dim`.
struct Indexing {
  Form form;
  int64_t dim;
  int64_t extent;
  Content content = Content::ordinary;
  /// Replaces the last index.
  std::optional<double> bad_index;
};

Sample indexing_sample(Generator& generator, const Indexing& indexing, uint32_t slot) {
  const Form& form = indexing.form;
  Shape shape = form.shape;
  const int64_t count = std::exchange(shape[indexing.dim], indexing.extent);
  const Shape index_shape = slot == FERRULE_OP_INDEX_SELECT ? Shape{count} : form.shape;
  const auto last = static_cast<double>(std::max<int64_t>(indexing.extent - 1, 0));
  Values index = generator.whole(index_shape.element_count(), {0, last});
  if (!index.empty()) index.back() = indexing.bad_index.value_or(last);
  Sample sample{.attrs = FerruleDimAttrs{.dim = indexing.dim},
                .inputs = {generator.factor(shape, form.first, indexing.content),
                           generator.as(DType::i32).tensor(index_shape, index, form.others)},
                .refused = indexing.bad_index.has_value()};
  if (slot == FERRULE_OP_SCATTER_ADD) {
    sample.inputs.push_back(generator.factor(form.shape, form.first, indexing.content));
  }
  return sample;
}

std::vector<Indexing> indexings(DType dtype) {
  using enum Content;
  std::vector<Indexing> all;
  for (const Form& form : standard_forms(dtype)) {
    const int rank = form.shape.rank();
    for (int dim = 0; dim < rank; ++dim) {
      if (dim != rank - 1 && (dtype == DType::f32 ? dim > 1 : dim != 0)) continue;
      if (form.label.starts_with("typical")) continue;
      all.push_back({form, dim, form.label.starts_with("real_") ? 3 : 11,
                     form.label == "large" ? whole : ordinary});
      if (rank > 1) all.back().form.label += numbered("_dim", dim);
    }
  }
  all.push_back({{"typical", {12, 131}}, 0, 11});
  if (dtype == DType::f32) {
    all.push_back({{"typical_refused", {12, 131}}, 0, 11, ordinary, 11});
    all.push_back({{"real_columns", {2, kManyLines}}, 0, 3});
    for (const ModelShape& model : kModelShapes) {
      all.push_back({{std::string(model.label) + "_width", {3, model.width}}, 0, 5});
      all.push_back({{std::string(model.label) + "_vocabulary", {9, 1}}, 0, model.vocabulary});
    }
  }
  // A repeated index selects whole rows, as an embedding does.
  all.push_back({{"rows", {9, 37}, Layout::contiguous, Layout::repeated}, 0, 5});
  all.push_back({{"one_target", {3, 300}}, 1, 1, whole});
  all.push_back({{"far_indices", {41}}, 0, 66000});
  all.push_back({{"special", {5, 69}}, 1, 13, special});
  all.push_back({{"denormal", {5, 19}}, 1, 13, tiny});
  all.push_back({{"negative_index", {3, 23}}, 1, 11, ordinary, -1});
  all.push_back({{"index_at_extent", {3, 23}}, 0, 11, ordinary, 11});
  all.push_back({{"largest_index", {64}}, 0, 11, ordinary, 0x1p31 - 1});
  all.push_back({{"lowest_index", {64}}, 0, 11, ordinary, -0x1p31});
  all.push_back({{"index_into_nothing", {2, 3}}, 1, 0, ordinary, 0});
  all.push_back({{"bad_row", {9, 1}}, 0, 5, ordinary, 5});
  return all;
}

void add_indexing_gradients(Suite& suite) {
  const uint32_t slot = suite.slot();
  for (const int64_t dim : {0, 1}) {
    suite.add_differentiable(numbered("gradient_dim", dim), [=](Generator& generator) {
      return indexing_sample(generator, {{"", {4, 5}}, dim, 3}, slot);
    });
  }
}

void add_indexing(Suite& suite, DTypes dtypes) {
  for (const DType dtype : dtypes) {
    for (const Indexing& indexing : indexings(dtype)) {
      suite.add(dtype, indexing.form, indexing_sample, indexing, suite.slot());
    }
  }
  add_indexing_gradients(suite);
}

void add_selections(Suite& suite) {
  const auto add = [&](DType dtype, const Indexing& indexing) {
    suite.add(dtype, indexing.form, indexing_sample, indexing, suite.slot());
  };
  for (const DType dtype : kPlain) {
    for (const Indexing& indexing : indexings(dtype)) add(dtype, indexing);
    add(dtype, {{"bad_index_of_empty_rows", {2, 0}}, 0, 3, Content::ordinary, 3});
  }
  add(DType::bool_, {{"rows", {9, 37}}, 0, 5, Content::whole});
  add(DType::bool_, {{"columns", {9, 37}}, 1, 5, Content::whole});
  std::vector<DType> packed{DType::bits};
  std::ranges::copy(kQuantized, std::back_inserter(packed));
  for (const DType dtype : packed) {
    const int64_t block = block_elements(dtype);
    const int64_t length = 3 * block - (dtype == DType::bits ? 5 : 0);
    add(dtype, {{"rows", {9, length}}, 0, 5});
    add(dtype, {{"one_block", {9, block}}, 0, 5});
    add(dtype, {{"middle", {2, 4, length}}, 1, 7});
    add(dtype, {{"padded", {9, length}, Layout::padded, Layout::strided, Layout::padded}, 0, 5});
    add(dtype, {{"many_rows", {700, length}}, 0, 11});
    if (block <= 64 || dtype == DType::q6_k)
      add(dtype, {{"real_vocabulary", {9, block}}, 0, kManyLines});
    if (dtype == DType::q8_0 || dtype == DType::q4_k) add(dtype, {{"typical", {9, length}}, 0, 5});
    add(dtype, {{"no_rows", {0, length}}, 0, 5});
    add(dtype, {{"bad_row", {9, length}}, 0, 5, Content::ordinary, 5});
  }
  add_indexing_gradients(suite);
}

// Each result is a sum of x and the values that name it, which scattering ones counts.
Values scatter_add_bounds(const Evidence& evidence) {
  const std::vector<Tensor>& inputs = evidence.sample.inputs;
  const Context& reference = evidence.reference;
  const Values terms = evidence.rerun(
      {reference.ones(inputs[0].shape()), inputs[1], reference.ones(inputs[2].shape())});
  return sum_of_products_bounds(evidence, static_cast<int64_t>(std::ranges::max(terms)));
}

const OpSamples kGather(FERRULE_OP_GATHER, [](Suite& suite) { add_indexing(suite, kPlain); });
const OpSamples kIndexSelect(FERRULE_OP_INDEX_SELECT, add_selections);
const OpSamples kScatterAdd(
    FERRULE_OP_SCATTER_ADD, [](Suite& suite) { add_indexing(suite, kFloats); }, scatter_add_bounds);

}  // namespace
}  // namespace ferrule::conformance
