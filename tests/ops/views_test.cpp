#include <numeric>
#include <random>

#include "samples.hpp"

using namespace ferrule;

namespace views_test {

Tensor counting(const Context& context, const Shape& shape) {
  std::vector<float> values(shape.element_count());
  std::iota(values.begin(), values.end(), 0.0F);
  return context.from_data(shape, values);
}

/// The elements of an f32 view in row-major order, found from its strides alone.
std::vector<double> walk(const Tensor& x) {
  std::vector<double> values;
  for (int64_t index = 0; index < x.element_count(); ++index) {
    int64_t offset = 0;
    int64_t rest = index;
    for (int dim = x.rank() - 1; dim >= 0; --dim) {
      offset += rest % x.shape(dim) * x.strides()[dim];
      rest /= x.shape(dim);
    }
    values.push_back(static_cast<const float*>(x.data())[offset]);
  }
  return values;
}

class Layouts {
 public:
  explicit Layouts(uint32_t seed) : engine_(seed) {}

  Tensor view(const Context& context) {
    Shape shape;
    for (int64_t rank = between(1, 4); rank > 0; --rank) shape.push_back(between(1, 6));
    Tensor x = counting(context, shape);
    for (int64_t count = between(0, 3); count > 0; --count) x = disturb(x);
    return x;
  }

  Shape shape_with(int64_t elements) {
    Shape shape;
    for (int64_t rank = between(0, 4); rank > 0; --rank) {
      shape.push_back(std::gcd(elements, between(1, 12)));
      elements /= shape[shape.size() - 1];
    }
    shape.push_back(elements);
    std::swap(shape[shape.size() - 1], shape[between(0, shape.rank() - 1)]);
    return shape;
  }

 private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_()) % (high - low + 1);
  }

  Tensor disturb(const Tensor& x) {
    const int64_t dim = between(0, x.rank() - 1);
    const int64_t position = between(0, x.shape(dim) - 1);
    switch (between(0, 3)) {
      case 0:
        return x.transpose(dim, -1);
      case 1:
        return x.slice(dim, position, x.shape(dim), between(1, 2));
      case 2:
        return unfold(x, dim, position + 1, between(1, 3));
      default:
        Shape repeated = unsqueeze(x, dim).shape();
        repeated[dim] = 2;
        return broadcast(unsqueeze(x, dim), repeated);
    }
  }

  std::mt19937 engine_;
};

/// Block number n has a scale of 1 and holds n in each of its 32 elements.
Tensor numbered_blocks(const Context& context, const Shape& shape) {
  std::vector<uint8_t> bytes;
  for (int64_t block = 0; block < shape.element_count() / 32; ++block) {
    bytes.insert(bytes.end(), {0x00, 0x3c});
    bytes.insert(bytes.end(), 32, static_cast<uint8_t>(block));
  }
  return context.from_data(shape, DType::q8_0, std::as_bytes(std::span(bytes)));
}

Tensor block_numbers(const Tensor& x) { return x.cast(DType::f32).slice(-1, 0, x.shape(-1), 32); }

}  // namespace views_test

BOOST_FIXTURE_TEST_SUITE(views_test, test::OnReference)

BOOST_AUTO_TEST_CASE(reshape_keeps_the_order_of_any_layout) {
  for (const char* backend : test::kComputingBackends) {
    const Context chosen = test::context(backend);
    int strided_views = 0;
    int copies = 0;
    for (uint32_t seed = 0; seed < 1000; ++seed) {
      Layouts layouts(seed);
      const Tensor x = layouts.view(chosen);
      const Shape shape = layouts.shape_with(x.element_count());
      const Tensor y = x.reshape(shape);
      BOOST_TEST_CONTEXT(backend << " seed " << seed << ": " << x.shape() << " to " << shape) {
        BOOST_REQUIRE(y.shape() == shape);
        BOOST_REQUIRE(walk(y) == walk(x));
        BOOST_REQUIRE(y.data() == x.data() || !x.is_contiguous());
      }
      if (!x.is_contiguous()) ++(y.data() == x.data() ? strided_views : copies);
    }
    BOOST_TEST(strided_views > 50);
    BOOST_TEST(copies > 50);
  }
}

BOOST_AUTO_TEST_CASE(views_pick_the_right_elements_and_allocate_nothing) {
  const Tensor x = counting(context, {2, 3});
  const uint64_t allocations = context.memory_statistics().allocations;
  CHECK_VALUES(x.transpose(), {0, 3, 1, 4, 2, 5});
  CHECK_VALUES(x.transpose().reshape({3, 1, 2}), {0, 3, 1, 4, 2, 5});
  CHECK_VALUES(x.slice(1, -2, 100), {1, 2, 4, 5});
  CHECK_VALUES(slice_block(x, {1, 0}, {2, 3}, {1, 2}), {3, 5});
  CHECK_VALUES(broadcast(x.slice(1, 2, 3), {2, 2}), {2, 2, 5, 5});
  CHECK_VALUES(unfold(x, 1, 2, 1), {0, 1, 1, 2, 3, 4, 4, 5});
  CHECK_VALUES(split(x, 2, 1)[1], {2, 5});
  BOOST_TEST(x.slice(1, 2, 1).shape() == (Shape{2, 0}));
  BOOST_TEST(x.reshape({-1, 2}).shape() == (Shape{3, 2}));
  BOOST_TEST(squeeze(unsqueeze(flatten(x), -1), 1).shape() == Shape{6});
  BOOST_TEST(context.memory_statistics().allocations == allocations);
}

BOOST_AUTO_TEST_CASE(writes_reach_the_base_even_from_an_overlapping_source) {
  const Tensor x = counting(context, {2, 2});
  slice_write_in_place(x, x.transpose());
  CHECK_VALUES(x, {0, 2, 1, 3});
  slice_write_in_place(flatten(x), flatten(x).slice(0, 0, 3), {1});
  CHECK_VALUES(x, {0, 0, 2, 1});
  fill_in_place(x.slice(1, 1, 2), 9);
  CHECK_VALUES(x, {0, 9, 2, 9});
  CHECK_ERROR(InputError, fill_in_place(broadcast(x, {2, 2, 2}), 0), "its elements share memory");
  CHECK_ERROR(InputError, clamp_in_place(unfold(flatten(x), 0, 2, 1), 0, 1),
              "its elements share memory");
}

BOOST_AUTO_TEST_CASE(quantized_rows_are_cut_between_blocks) {
  const Tensor x = numbered_blocks(context, {2, 96});
  CHECK_VALUES(block_numbers(x.slice(0, 1, 2)), {3, 4, 5});
  CHECK_VALUES(block_numbers(x.slice(1, 32, 96)), {1, 2, 4, 5});
  CHECK_VALUES(block_numbers(x.slice(1, 64, 96).reshape({64})), {2, 5});
  CHECK_VALUES(block_numbers(x.reshape({2, 3, 32}).transpose(0, 1)), {0, 3, 1, 4, 2, 5});
  CHECK_VALUES(block_numbers(concat({x, x.slice(1, 0, 32)}, 1)), {0, 1, 2, 0, 3, 4, 5, 3});

  const char* cut = "would cut through the blocks of q8_0[2, 96], each of 32 elements";
  CHECK_ERROR(InputError, x.slice(1, 16, 64), cut);
  CHECK_ERROR(InputError, x.slice(1, 0, 40), cut);
  CHECK_ERROR(InputError, x.slice(1, 0, 96, 2), cut);
  CHECK_ERROR(InputError, x.reshape({4, 48}), cut);
  CHECK_ERROR(InputError, x.transpose(), cut);
  CHECK_ERROR(InputError, unsqueeze(x, -1), cut);
  CHECK_ERROR(InputError, unfold(x, 1, 32, 32), cut);
}

BOOST_AUTO_TEST_CASE(padded_rows_of_bits_stay_whole) {
  const Tensor x = context.zeros({4, 70}, DType::bits);
  BOOST_TEST(x.slice(1, 64, 70).byte_size() == 32);
  BOOST_TEST(x.reshape({2, 2, 70}).strides() == (Dims{4, 2, 1}));
  CHECK_ERROR(InputError, x.slice(1, 0, 66), "would cut through the blocks");
  CHECK_ERROR(InputError, x.reshape({2, 140}), "would cut through the blocks");
  CHECK_ERROR(InputError, concat({x, x}, 1), "would cut through the blocks");
}

BOOST_AUTO_TEST_CASE(errors_name_the_op_and_the_shapes) {
  const Tensor x = context.zeros({2, 3});
  CHECK_ERROR(InputError, x.reshape({4, -1}),
              "reshape: the 6 elements of f32[2, 3] do not fit [4, -1]");
  CHECK_ERROR(InputError, x.reshape({-1, -1}), "reshape: [-1, -1] may hold one -1");
  CHECK_ERROR(InputError, context.zeros({0}).reshape({0, -1}),
              "the -1 in [0, -1] could be any extent");
  CHECK_ERROR(InputError, x.permute({0, 0}), "permute: [0, 0] does not name each dimension");
  CHECK_ERROR(InputError, x.permute({0}), "permute: [0] does not name each dimension");
  CHECK_ERROR(InputError, x.transpose(0, 2),
              "transpose: dimension 2 is out of range for f32[2, 3]");
  CHECK_ERROR(InputError, x.slice(0, 0, 2, 0), "slice: steps must be positive");
  CHECK_ERROR(InputError, squeeze(x, 0), "squeeze: dimension 0 of f32[2, 3] is not 1");
  CHECK_ERROR(InputError, flatten(x, 1, 0), "flatten: dimension 1 comes after 0");
  CHECK_ERROR(InputError, broadcast(x, {3}), "broadcast: f32[2, 3] cannot shrink to [3]");
  CHECK_ERROR(InputError, broadcast(x, {2, 4}), "shapes [2, 3] and [2, 4] do not broadcast");
  CHECK_ERROR(InputError, split(x, 0), "split: the size must be positive");
  CHECK_ERROR(InputError, unfold(x, 1, 4, 1), "unfold: windows of size 4 and step 1 do not fit");
  CHECK_ERROR(InputError, concat({x, x.transpose()}),
              "f32[2, 3] and f32[3, 2] differ outside dimension 0");
  CHECK_ERROR(InputError, slice_write(x, x, {1}), "f32[2, 3] at [1, 0] does not fit in f32[2, 3]");
  BOOST_TEST(x.is_placeholder());
}

BOOST_AUTO_TEST_SUITE_END()
