// Random chains of views, and random broadcasts, against a model that lists every element.
#include <random>
#include <set>

#include "index_model.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using test::Index;
using test::IndexModel;

namespace view_properties_test {

constexpr uint32_t kSeeds = 400;
constexpr int64_t kHighestRank = 6;

Shape shape_of(const Index& extents) { return Shape(std::span(extents)); }

/// Element n of the base is n, so a view's values are the model's positions.
struct View {
  Tensor base;
  Tensor tensor;
  IndexModel model;
  /// False after a reshape that may have copied.
  bool is_shared = true;

  int64_t rank() const { return std::ssize(model.shape); }
};

bool matches(const Tensor& tensor, const Index& shape, const Index& values) {
  return tensor.shape() == shape_of(shape) &&
         tensor.to_vector() == std::vector<float>(values.begin(), values.end());
}

class Chooser {
 public:
  Chooser(Context context, uint32_t seed) : context_(std::move(context)), engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_()) % (high - low + 1);
  }

  /// Some are empty, and some have rows longer than any SIMD vector.
  Index shape() {
    Index extents(between(0, 4));
    for (int64_t& extent : extents) extent = between(0, 30) == 0 ? 0 : between(1, 4);
    if (!extents.empty() && between(0, 3) == 0) extents.back() = between(15, 35);
    return extents;
  }

  View chain() {
    View view = whole(shape());
    for (int64_t count = between(1, 4); count > 0 && view.rank() < kHighestRank; --count) {
      constexpr std::array kSteps{&Chooser::repeat, &Chooser::regroup, &Chooser::shuffle,
                                  &Chooser::cut,    &Chooser::cut,     &Chooser::slide};
      (this->*kSteps.at(between(0, view.rank() == 0 ? 1 : kSteps.size() - 1)))(view);
    }
    return view;
  }

  /// A view that broadcasts to `full`, and whose dimensions may lie in reverse order.
  View operand(const Index& full) {
    Index extents(full.begin() + between(0, std::ssize(full)) / 2, full.end());
    for (int64_t& extent : extents) extent = between(0, 2) == 0 ? 1 : extent;
    if (between(0, 1) == 0) return whole(extents);
    View view = whole({extents.rbegin(), extents.rend()});
    Index dims(extents.size());
    std::iota(dims.rbegin(), dims.rend(), 0);
    reorder(view, dims);
    return view;
  }

 private:
  View whole(const Index& extents) const {
    const IndexModel model = IndexModel::whole(extents);
    const std::vector<float> values(model.positions.begin(), model.positions.end());
    const Tensor base = context_.from_data(shape_of(extents), values).set_requires_grad();
    return {base, base, model};
  }

  static void reorder(View& view, const Index& dims) {
    Index extents;
    for (const int64_t dim : dims) extents.push_back(view.model.shape[dim]);
    view.tensor = permute(view.tensor, shape_of(dims));
    view.model = view.model.select(extents, [&](const Index& index) {
      Index source(index.size());
      for (size_t dim = 0; dim < index.size(); ++dim) source[dims[dim]] = index[dim];
      return source;
    });
  }

  void shuffle(View& view) {
    Index dims(view.rank());
    std::iota(dims.begin(), dims.end(), 0);
    for (int64_t dim = 1; dim < view.rank(); ++dim) std::swap(dims[dim], dims[between(0, dim)]);
    reorder(view, dims);
  }

  void cut(View& view) {
    const int64_t dim = between(0, view.rank() - 1);
    Index extents = view.model.shape;
    const int64_t extent = extents[dim];
    const int64_t start = between(0, 1) == 0 ? between(0, extent / 2) : between(-extent - 1, -1);
    const int64_t stop = between(0, 4) == 0 ? -1 : between(extent - 1, extent + 2);
    const int64_t step = between(1, 3);
    Index kept;
    for (int64_t at = 0, passed = 0; at < extent; ++at) {
      const auto has_reached = [&](int64_t bound) {
        return (bound < 0 ? at - extent : at) >= bound;
      };
      if (has_reached(start) && !has_reached(stop) && passed++ % step == 0) kept.push_back(at);
    }
    extents[dim] = std::ssize(kept);
    view.tensor = slice(view.tensor, dim - between(0, 1) * view.rank(), start, stop, step);
    view.model = view.model.select(extents, [&](Index index) {
      index[dim] = kept[index[dim]];
      return index;
    });
  }

  void slide(View& view) {
    const int64_t dim = between(0, view.rank() - 1);
    Index extents = view.model.shape;
    const int64_t size = std::min(extents[dim], between(1, 3));
    const int64_t step = between(1, 3);
    extents[dim] = 0;
    while (extents[dim] * step + size <= view.model.shape[dim]) ++extents[dim];
    extents.push_back(size);
    view.tensor = unfold(view.tensor, dim, size, step);
    view.model = view.model.select(extents, [&](Index index) {
      index[dim] = index[dim] * step + index.back();
      index.pop_back();
      return index;
    });
  }

  void repeat(View& view) {
    Index extents = view.model.shape;
    for (int64_t& extent : extents) extent = extent == 1 ? between(1, 3) : extent;
    if (between(0, 1) == 0) extents.insert(extents.begin(), between(1, 2));
    view.tensor = broadcast(view.tensor, shape_of(extents));
    view.model = view.model.broadcast(extents);
  }

  void regroup(View& view) {
    Index extents{std::ssize(view.model.positions)};
    for (int64_t count = between(0, 3); count > 0; --count) {
      const int64_t factor = std::gcd(extents[0], between(1, 6));
      extents[0] /= factor;
      extents.push_back(factor);
    }
    view.is_shared = view.is_shared && view.tensor.is_contiguous();
    view.tensor = reshape(view.tensor, shape_of(extents));
    view.model.shape = extents;
  }

  Context context_;
  std::mt19937 engine_;
};

void for_each_seed(const std::function<void(Chooser&)>& check) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (uint32_t seed = 0; seed < kSeeds; ++seed) {
      Chooser chooser(context, seed);
      BOOST_TEST_CONTEXT(backend << ", seed " << seed) { check(chooser); }
    }
  }
}

/// How often each element of the base occurs in a model.
Index occurrences(const Tensor& base, const IndexModel& model) {
  Index counts(base.element_count());
  for (const int64_t position : model.positions) ++counts.at(position);
  return counts;
}

Index extents_of(const Tensor& x) { return {x.shape().begin(), x.shape().end()}; }

/// The shape that two operands broadcast to, given that they do.
Index joined(Index first, Index second) {
  if (first.size() < second.size()) std::swap(first, second);
  for (size_t back = 1; back <= second.size(); ++back) {
    if (first[first.size() - back] == 1) first[first.size() - back] = second[second.size() - back];
  }
  return first;
}

}  // namespace view_properties_test

BOOST_AUTO_TEST_SUITE(view_properties_test)

BOOST_AUTO_TEST_CASE(reads_kernels_and_gradients_see_the_elements_of_the_model) {
  for_each_seed([](Chooser& chooser) {
    const Tape tape;
    const auto [base, tensor, model, is_shared] = chooser.chain();
    BOOST_REQUIRE(matches(tensor, model.shape, model.positions));
    BOOST_REQUIRE(matches(copy(tensor), model.shape, model.positions));
    BOOST_REQUIRE(matches(abs(-tensor), model.shape, model.positions));
    const Tensor total = sum(tensor);
    BOOST_REQUIRE(
        matches(total, {}, {std::reduce(model.positions.begin(), model.positions.end())}));
    BOOST_REQUIRE(matches(tape.gradients(total)[base], extents_of(base), occurrences(base, model)));
  });
}

BOOST_AUTO_TEST_CASE(a_write_reaches_the_elements_of_the_model_alone_or_is_refused) {
  int written = 0;
  int refused = 0;
  for_each_seed([&](Chooser& chooser) {
    const View view = chooser.chain();
    if (!view.is_shared) return;
    const Index& positions = view.model.positions;
    Index wanted = IndexModel::whole(extents_of(view.base)).positions;
    if (std::set(positions.begin(), positions.end()).size() < positions.size()) {
      CHECK_ERROR(InputError, fill_in_place(view.tensor, 0), "its elements share memory");
      ++refused;
    } else {
      slice_write_in_place(view.tensor, -1 - view.tensor);
      for (const int64_t position : positions) wanted[position] = -1 - position;
      ++written;
    }
    BOOST_REQUIRE(matches(view.base, extents_of(view.base), wanted));
  });
  BOOST_TEST(written > 200);
  BOOST_TEST(refused > 50);
}

BOOST_AUTO_TEST_CASE(operands_broadcast_and_their_gradients_are_summed_back) {
  for_each_seed([](Chooser& chooser) {
    const Tape tape;
    const Index full = chooser.shape();
    const View a = chooser.operand(full);
    const View b = chooser.operand(full);
    const View condition = chooser.operand(full);

    const Index shape = joined(a.model.shape, b.model.shape);
    const IndexModel left = a.model.broadcast(shape);
    const IndexModel right = b.model.broadcast(shape);
    Index differences;
    Index slopes(a.base.element_count());
    for (size_t at = 0; at < left.positions.size(); ++at) {
      differences.push_back(left.positions[at] - right.positions[at]);
      slopes[left.positions[at]] += right.positions[at];
    }
    BOOST_REQUIRE(matches(a.tensor - b.tensor, shape, differences));
    const Gradients gradients = tape.gradients(sum(a.tensor * b.tensor));
    BOOST_REQUIRE(matches(gradients[a.base], extents_of(a.base), slopes));

    const Index widest = joined(shape, condition.model.shape);
    const Index conditions = condition.model.broadcast(widest).positions;
    const Index otherwise = b.model.broadcast(widest).positions;
    Index chosen = a.model.broadcast(widest).positions;
    for (size_t at = 0; at < chosen.size(); ++at) {
      if (conditions[at] == 0) chosen[at] = otherwise[at];
    }
    BOOST_REQUIRE(matches(where(condition.tensor, a.tensor, b.tensor), widest, chosen));
  });
}

BOOST_AUTO_TEST_CASE(shapes_broadcast_only_if_each_pair_of_extents_is_equal_or_has_a_one) {
  int refused = 0;
  const Context context = test::context();
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Chooser chooser(context, seed);
    const Index a = chooser.shape();
    const Index b = chooser.shape();
    bool fit = true;
    for (auto x = a.rbegin(), y = b.rbegin(); x != a.rend() && y != b.rend(); ++x, ++y) {
      fit = fit && (*x == *y || *x == 1 || *y == 1);
    }
    const auto add_them = [&] { return context.zeros(shape_of(a)) + context.zeros(shape_of(b)); };
    if (fit) {
      BOOST_REQUIRE_EQUAL(add_them().shape(), shape_of(joined(a, b)));
    } else {
      BOOST_REQUIRE_THROW(add_them(), InputError);
      ++refused;
    }
  }
  BOOST_TEST(refused > 50);
}

BOOST_AUTO_TEST_SUITE_END()
