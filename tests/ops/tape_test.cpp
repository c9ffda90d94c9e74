#include <limits>

#include "samples.hpp"

using namespace ferrule;

namespace tape_test {

/// x * x, which claims that its derivative is 10 * x.
Tensor odd_square(const Tensor& x) {
  return custom_gradient(
      {x}, [](const std::vector<Tensor>& inputs) { return inputs[0] * inputs[0]; },
      [](const Tensor& upstream, const std::vector<Tensor>& inputs, const Tensor&) {
        return std::vector{upstream * 10 * inputs[0]};
      });
}

}  // namespace tape_test

BOOST_FIXTURE_TEST_SUITE(tape_test, test::OnReference)

BOOST_AUTO_TEST_CASE(relu_passes_the_gradient_on_at_nan_as_pytorch_does) {
  using Limits = std::numeric_limits<float>;
  const Tensor x = variable({Limits::quiet_NaN(), 0, -0.0F, Limits::denorm_min(), -1, 3});
  const Tape tape;
  const Tensor upstream = floats({2, 2, 2, 2, Limits::infinity(), 2});
  CHECK_VALUES(tape.gradients(relu(x), upstream)[x], {2, 0, 0, 2, 0, 2});
}

BOOST_AUTO_TEST_CASE(broadcast_gradients_are_summed_back) {
  const Tensor column = floats({1, 2}).reshape({2, 1}).set_requires_grad();
  const Tensor row = variable({10, 20, 30});
  const Tensor offset = context.full({}, 5).set_requires_grad();
  const Tape tape;
  const Gradients gradients = tape.gradients(sum(column * row - offset));
  BOOST_TEST(gradients[column].shape() == column.shape());
  CHECK_VALUES(gradients[column], {60, 60});
  CHECK_VALUES(gradients[row], {3, 3, 3});
  CHECK_VALUES(gradients[offset], {-6});
}

BOOST_AUTO_TEST_CASE(every_use_of_a_value_counts_and_backward_can_repeat) {
  const Tensor x = variable({1, -2});
  const Tape tape;
  const Tensor square = x * x;
  const Tensor loss = sum(square * square + square + x);
  CHECK_VALUES(tape.gradients(loss)[x], {7, -35});
  CHECK_VALUES(tape.gradients(loss)[x], {7, -35});
}

BOOST_AUTO_TEST_CASE(gradients_flow_through_views) {
  const Tensor x = context.zeros({6}).set_requires_grad();
  const Tape tape;
  const auto gradient = [&](const Tensor& view, const std::vector<float>& upstream) {
    return tape.gradients(view, context.from_data(view.shape(), upstream))[x];
  };
  CHECK_VALUES(gradient(x.reshape({1, 2, 3}).permute({2, 0, 1}), {1, 2, 3, 4, 5, 6}),
               {1, 3, 5, 2, 4, 6});
  CHECK_VALUES(gradient(x.slice(0, 1, 6, 2), {1, 2, 3}), {0, 1, 0, 2, 0, 3});
  CHECK_VALUES(gradient(broadcast(x.slice(0, 4, 6), {2, 2}), {1, 2, 3, 4}), {0, 0, 0, 0, 4, 6});
  CHECK_VALUES(gradient(unfold(x, 0, 3, 2), {1, 2, 3, 4, 5, 6}), {1, 2, 7, 5, 6, 0});
  CHECK_VALUES(gradient(split(x, 4)[1], {1, 2}), {0, 0, 0, 0, 1, 2});
}

BOOST_AUTO_TEST_CASE(concat_and_slice_write_route_gradients) {
  const Tensor x = variable({1, 1, 1});
  const Tensor patch = variable({1});
  const Tape tape;
  const Gradients joined = tape.gradients(concat({patch, x, patch}), floats({1, 2, 3, 4, 5}));
  CHECK_VALUES(joined[x], {2, 3, 4});
  CHECK_VALUES(joined[patch], {6});
  const Gradients written = tape.gradients(slice_write(x, patch, {1}), floats({1, 2, 3}));
  CHECK_VALUES(written[x], {1, 0, 3});
  CHECK_VALUES(written[patch], {2});
}

BOOST_AUTO_TEST_CASE(gradients_return_to_their_own_context_and_dtype) {
  const Tensor x = variable({1, 2});
  const Tape tape;
  const Tensor moved = x.to(test::context("highway")).cast(DType::f16);
  const Tensor gradient = tape.gradients(sum(moved * moved))[x];
  BOOST_CHECK(gradient.context() == context);
  BOOST_TEST(gradient.dtype() == DType::f32);
  CHECK_VALUES(gradient, {2, 4});
}

BOOST_AUTO_TEST_CASE(gradients_share_no_memory) {
  const Tensor a = variable({1, 2});
  const Tensor b = variable({3, 4});
  const Tensor upstream = floats({5, 6});
  const Tape tape;
  const Gradients gradients = tape.gradients(a + b, upstream);
  fill_in_place(gradients[a], 0);
  CHECK_VALUES(gradients[b], {5, 6});
  fill_in_place(gradients[b], 0);
  CHECK_VALUES(upstream, {5, 6});
}

BOOST_AUTO_TEST_CASE(backward_follows_writes_to_the_tensor_itself) {
  const Tensor x = variable({1, 2, 3});
  const Tensor patch = variable({7});
  const Tape tape;
  const Tensor y = x * 2;
  slice_write_in_place(y, patch, {2});
  const Gradients gradients = tape.gradients(sum(y * y));
  CHECK_VALUES(gradients[x], {8, 16, 0});
  CHECK_VALUES(gradients[patch], {14});

  const Tensor cache = context.zeros({2});
  slice_write_in_place(cache, patch, {1});
  CHECK_VALUES(tape.gradients(sum(cache * 3)) [patch], { 3 });
}

BOOST_AUTO_TEST_CASE(a_write_through_another_view_is_an_error) {
  const Tensor x = variable({1, 2, 3});
  const Tape tape;
  const Tensor y = x * 2;
  fill_in_place(y.slice(0, 0, 1), 0);
  CHECK_ERROR(InputError, tape.gradients(y, context.ones({3})), "changed in place");
  CHECK_ERROR(InputError, tape.gradients(sum(y)), "through another view");

  const Tensor cache = context.zeros({4});
  slice_write_in_place(cache.slice(0, 0, 3), x);
  CHECK_ERROR(InputError, tape.gradients(sum(cache) + sum(x)), "through another view");
}

BOOST_AUTO_TEST_CASE(a_source_overwritten_before_its_use_is_an_error) {
  const Tensor overwritten = variable({1, 2});
  const Tensor other = variable({3, 4});
  const Tape tape;
  const Tensor earlier = sum(overwritten + other);
  fill_in_place(overwritten, 5);
  CHECK_VALUES(tape.gradients(earlier)[overwritten], {1, 1});
  CHECK_ERROR(InputError, tape.gradients(sum(overwritten * other)), "while it required a gradient");
}

BOOST_AUTO_TEST_CASE(changing_a_saved_tensor_is_an_error) {
  using Change = void (*)(const Parameter&);
  const std::array<Change, 5> changes{
      [](const Parameter& p) { clamp_in_place(p, 0, 1); },
      [](const Parameter& p) { fill_in_place(p.value().slice(0, 1, 2), 0); },
      [](const Parameter& p) { p.value().write_bytes(std::vector<std::byte>(8)); },
      [](const Parameter& p) { *static_cast<float*>(p.value().mutable_data()) = 0; },
      [](const Parameter& p) { p.assign(p + 1); }};
  for (const Change change : changes) {
    const Tensor x = variable({1, 2});
    const Parameter factor = Parameter::buffer(floats({3, 4}));
    const Tape tape;
    const Tensor product = sum(x * factor);
    const Tensor total = sum(x + factor);
    change(factor);
    CHECK_ERROR(InputError, tape.gradients(product),
                "mul needs f32[2], which has been changed in place");
    CHECK_VALUES(tape.gradients(total)[x], {1, 1});
  }
}

BOOST_AUTO_TEST_CASE(only_what_backward_needs_is_kept) {
  constexpr size_t kBytes = 4000;
  const Tensor x = context.ones({1000}).set_requires_grad();
  const Tensor constant = context.ones({1000});
  const size_t before = live_bytes();
  const auto kept_tensors = [&] { return (live_bytes() - before) / kBytes; };
  {
    const Tape tape;
    sum(-(x + x) * 3 - x);
    BOOST_TEST(kept_tensors() == 0);
    sum(exp(abs(constant + constant)));
    BOOST_TEST(kept_tensors() == 0);
    sum((x + x) * constant);
    BOOST_TEST(kept_tensors() == 0);
    sum(relu(x + x));
    BOOST_TEST(kept_tensors() == 1);
    sum((x + x) * (x - constant));
    BOOST_TEST(kept_tensors() == 3);
  }
  BOOST_TEST(live_bytes() == before);
}

BOOST_AUTO_TEST_CASE(a_wrong_loss_is_an_error) {
  const Tensor x = variable({1, 2});
  const Tensor unused = variable({1});
  const Tensor constant = floats({1, 2});
  const Tensor earlier = sum(x);
  const Tape tape;
  CHECK_ERROR(InputError, tape.gradients(earlier), "did not record the op that made the loss");
  CHECK_ERROR(InputError, tape.gradients(sum(constant)), "reaches no parameter");
  CHECK_ERROR(InputError, tape.gradients(sum(x.detach())), "reaches no parameter");
  CHECK_ERROR(InputError, tape.gradients(x * 2), "the loss is f32[2]; reduce it");
  CHECK_ERROR(InputError, tape.gradients(x * 2, unused), "the upstream gradient is f32[1]");
  const Gradients gradients = tape.gradients(sum(x * constant));
  BOOST_TEST(!gradients.find(unused).defined());
  CHECK_ERROR(InputError, gradients[unused], "the loss does not depend on it");
  CHECK_ERROR(InputError, gradients[constant], "call set_requires_grad()");
}

BOOST_AUTO_TEST_CASE(a_custom_gradient_replaces_the_true_one) {
  const Tensor x = variable({1, 2});
  const Tape tape;
  const Tensor y = odd_square(x + 1);
  CHECK_VALUES(y, {4, 9});
  CHECK_VALUES(tape.gradients(sum(2 * y)) [x], { 40, 60 });
  CHECK_VALUES(tape.replay(context, {{x, floats({3, 4})}}, {y})[0], {16, 25});

  const auto returning = [&](const std::vector<Tensor>& gradients) {
    return sum(custom_gradient(
        {x}, [](const std::vector<Tensor>& inputs) { return inputs[0]; },
        [=](const Tensor&, const std::vector<Tensor>&, const Tensor&) { return gradients; }));
  };
  CHECK_ERROR(InputError, tape.gradients(returning({})), "returned 0 gradients for 1 inputs");
  CHECK_ERROR(InputError, tape.gradients(returning({floats({1})})), "returned f32[1] for input 0");
}

BOOST_AUTO_TEST_CASE(nested_tapes_each_see_their_own_scope) {
  const Tensor x = variable({3});
  Tape outer;
  const Tensor square = x * x;
  Tape inner;
  const Tensor cube = square * x;
  CHECK_ERROR(InputError, inner.gradients(cube)[x], "would be partial");
  CHECK_VALUES(outer.gradients(cube)[x], {27});
  outer.stop();
  abs(x);
  BOOST_CHECK((outer.ops() == std::vector<std::string>{"mul", "mul"}));
  BOOST_CHECK((inner.ops() == std::vector<std::string>{"mul", "abs"}));
}

BOOST_AUTO_TEST_CASE(a_pause_hides_ops_from_earlier_tapes_alone) {
  const Tensor x = variable({3});
  const Tape tape;
  Tensor square;
  {
    const Tape::Pause pause;
    const Tape local;
    square = x * x;
    CHECK_VALUES(local.gradients(square)[x], {6});
  }
  BOOST_TEST(tape.ops().empty());
  CHECK_VALUES(tape.gradients(square * x)[x], {9});
}

BOOST_AUTO_TEST_CASE(replay_uses_parameters_as_they_are_now) {
  const Context highway = test::context("highway");
  const Parameter weight(floats({1, 2}));
  const Tensor x = floats({1, 1});
  const Tape tape;
  const Tensor y = sum(weight * x) + 100;
  const auto replayed = [&] { return tape.replay(highway, {{x, floats({10, 1})}}, {y})[0]; };
  CHECK_VALUES(replayed(), {112});
  optim::Sgd({weight}, {.learning_rate = 1}).step(tape.gradients(y));
  CHECK_VALUES(replayed(), {101});
  weight.assign(floats({5, 6}));
  CHECK_VALUES(replayed(), {156});
  CHECK_VALUES(y, {103});
}

BOOST_AUTO_TEST_CASE(replay_refuses_a_view_of_a_parameter_whose_dtype_has_changed) {
  const Parameter weight(context.zeros({2, 32}));
  const Tape tape;
  const Tensor flat = reshape(weight, {64});
  weight.assign(context.zeros({2, 32}, DType::q8_0));
  CHECK_ERROR(InputError, tape.replay(context, {}, {flat}),
              "recorded for f32, but its input is now q8_0");
}

BOOST_AUTO_TEST_CASE(replay_repeats_in_place_ops) {
  const Tensor x = floats({1, 2, 3});
  const Tensor total = context.zeros({1});
  Tape tape;
  const Tensor y = x * 2;
  clamp_in_place(y, 0, 10);
  fill_in_place(y.slice(0, 0, 1), -1);
  slice_write_in_place(total, total + sum(y));
  tape.stop();
  CHECK_VALUES(total, {9});
  CHECK_VALUES(tape.replay(test::context("highway"), {{x, floats({7, 4, 9})}}, {y})[0],
               {-1, 8, 10});
  CHECK_VALUES(total, {26});
  CHECK_VALUES(y, {-1, 4, 6});
}

BOOST_AUTO_TEST_CASE(replay_can_start_midway_and_be_differentiated) {
  const Tensor x = floats({1, 2});
  Tape tape;
  const Tensor middle = x + 1;
  const Tensor y = sum(middle * middle);
  tape.stop();
  const Tensor value = variable({5, 6});
  const Tape outer;
  const Tensor replayed = tape.replay(test::context("highway"), {{middle, value}}, {y})[0];
  CHECK_VALUES(replayed, {61});
  CHECK_VALUES(outer.gradients(replayed)[value], {10, 12});
}

BOOST_AUTO_TEST_CASE(numbers_recorded_on_void_replay_elsewhere) {
  const Tensor x = test::context("void").zeros({2});
  const Tape tape;
  const Tensor y = x * 2 + 1;
  CHECK_VALUES(tape.replay(context, {{x, floats({1, 2})}}, {y})[0], {3, 5});
}

BOOST_AUTO_TEST_CASE(replay_refuses_wrong_bindings) {
  const Tensor x = floats({1, 2});
  const Tensor stranger = floats({1, 2});
  const Tape tape;
  const Tensor y = abs(x);
  CHECK_ERROR(InputError, tape.replay(context, {{stranger, x}}, {y}),
              "no recorded op used the input f32[2]");
  CHECK_ERROR(InputError, tape.replay(context, {}, {stranger}),
              "no recorded op made the output f32[2]");
  CHECK_ERROR(InputError, tape.replay(context, {{x, floats({1})}}, {y}),
              "f32[2], but its new value is f32[1]");
  CHECK_ERROR(InputError, tape.replay(context, {{x, context.zeros({2}, DType::i32)}}, {y}),
              "value is i32[2]");
  CHECK_ERROR(InputError, tape.replay(context, {{x, stranger}, {x, y}}, {y}),
              "f32[2] is bound twice");
  CHECK_ERROR(InputError, tape.replay(context, {{x, Tensor()}}, {y}), "undefined");
  sign(x);
  BOOST_CHECK((tape.ops() == std::vector<std::string>{"abs", "sign"}));
}

BOOST_AUTO_TEST_SUITE_END()
