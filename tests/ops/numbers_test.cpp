// Expected values are PyTorch's.
#include <cmath>

#include "samples.hpp"

using namespace ferrule;

BOOST_FIXTURE_TEST_SUITE(numbers_test, test::OnReference)

BOOST_AUTO_TEST_CASE(a_floating_point_number_makes_an_integer_tensor_f32) {
  const Tensor bytes = context.from_data<uint8_t>({2}, std::vector<uint8_t>{200, 51});
  CHECK_VALUES(bytes / 255.0, {200 / 255.0F, 0.2F});
  CHECK_VALUES(0.5F * bytes, {100, 25.5});
  CHECK_VALUES(bytes + 100.0, {300, 151});
  CHECK_VALUES(1.0 - bytes, {-199, -50});
  CHECK_VALUES(pow(bytes, 2.0), {40000, 2601});
  CHECK_VALUES(maximum(bytes, 60.5), {200, 60.5});
  CHECK_VALUES(where(ge(bytes, 100), bytes, 0.5), {200, 0.5});
  CHECK_VALUES(sum(eq(bytes, 51)) / 4.0, {0.25});
}

BOOST_AUTO_TEST_CASE(integers_with_integers_and_comparisons_keep_their_dtype) {
  const Tensor bytes = context.from_data<uint8_t>({2}, std::vector<uint8_t>{200, 51});
  using Bytes = std::vector<uint8_t>;
  BOOST_TEST((bytes / 100).to_vector<uint8_t>() == Bytes({2, 0}));
  BOOST_TEST((bytes + size_t{100}).to_vector<uint8_t>() == Bytes({44, 151}));
  BOOST_TEST(clamp(bytes, 60.0, 70.0).to_vector<uint8_t>() == Bytes({70, 60}));
  BOOST_TEST(lt(bytes, 51.5).to_vector<uint8_t>() == Bytes({0, 1}));
  BOOST_TEST(eq(bytes, 51.0).to_vector<uint8_t>() == Bytes({0, 1}));
}

BOOST_AUTO_TEST_CASE(sums_of_8_bit_types_are_i32) {
  BOOST_TEST(sum(context.ones({1000}, DType::u8)).item<int32_t>() == 1000);
  BOOST_TEST(sum(context.full({3, 1}, -100, DType::i8), {0}).item<int32_t>() == -300);
}

BOOST_AUTO_TEST_CASE(an_operand_keeps_its_tensor) {
  const Operand kept = floats({1, 2}) + floats({3, 4});
  const Tensor other = floats({9, 9}) * 2;
  CHECK_VALUES(add(kept, other), {22, 24});
}

BOOST_AUTO_TEST_CASE(cross_entropy_ignores_rows_labelled_minus_100) {
  const Tensor logits =
      floats({0, std::log(3.0F), 7, -2, 0, 0}).reshape({3, 2}).set_requires_grad();
  const auto labelled = [&](const std::vector<int32_t>& labels) {
    return cross_entropy(logits, context.from_data({3}, labels));
  };
  const Tape tape;
  const Tensor loss = labelled({1, -100, 0});
  BOOST_CHECK_CLOSE(double{loss.item()}, (std::log(4.0 / 3) + std::log(2.0)) / 2, 1e-4);
  const Tensor expected = floats({0.125, -0.125, 0, 0, -0.25, 0.25}).reshape({3, 2});
  BOOST_TEST(amax(abs(tape.gradients(loss)[logits] - expected)).item() < 1e-7);

  const Tensor of_nothing = labelled({-100, -100, -100});
  BOOST_TEST(std::isnan(of_nothing.item()));
  CHECK_VALUES(tape.gradients(of_nothing)[logits], {0, 0, 0, 0, 0, 0});
  CHECK_ERROR(InputError, labelled({1, -1, 0}), "cross_entropy");
}

BOOST_AUTO_TEST_CASE(the_norm_of_gradients_neither_overflows_nor_vanishes) {
  const Tensor a = variable({0});
  const Tensor b = variable({0});
  for (const float unit : {1e-30F, 1e19F, 8e37F}) {
    const Gradients gradients({{a, floats({3 * unit})}, {b, floats({-4 * unit})}});
    // The last one's norm is itself beyond f32.
    if (unit < 1e30F) BOOST_CHECK_CLOSE(optim::global_norm(gradients).item(), 5 * unit, 1e-4);
    const Gradients clipped = optim::clip_by_norm(gradients, 10);
    BOOST_CHECK_CLOSE(clipped[a].item(), unit < 1 ? 3 * unit : 6, 1e-4);
    BOOST_CHECK_CLOSE(clipped[b].item(), unit < 1 ? -4 * unit : -8, 1e-4);
  }
  CHECK_VALUES(optim::clip_by_norm(Gradients({{a, floats({0})}}), 1)[a], {0});
}

BOOST_AUTO_TEST_SUITE_END()
