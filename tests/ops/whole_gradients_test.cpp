// A gradient is whole, or asking for it is an error. Expected values are worked out by hand.
#include <thread>

#include "samples.hpp"
#include "support/backends.hpp"

using namespace ferrule;

namespace whole_gradients_test {

constexpr const char* kPartial = "would be partial";

struct Weights : test::OnReference {
  Parameter w{floats({1, 2, 3, 4, 5, 6}).reshape({2, 3})};
  Parameter v{floats({1, 1, 1})};
};

std::vector<Tensor> pass_on(const Tensor& upstream, const std::vector<Tensor>& inputs,
                            const Tensor&) {
  return std::vector(inputs.size(), upstream);
}

/// Keeps a view of its weight from build(), which tapes do not see.
class Transposed : public nn::Module {
  void build(const Tensor& x) override {
    view_ = transpose(parameter("weight", x.context(), {1, 2}, nn::init::constant(1)));
  }
  Tensor forward(const Tensor& x) override { return matmul(x, view_); }
  Tensor view_;
};

}  // namespace whole_gradients_test

BOOST_FIXTURE_TEST_SUITE(whole_gradients_test, Weights)

BOOST_AUTO_TEST_CASE(a_view_from_before_the_tape_trains_its_parameter) {
  const Tensor row = transpose(w).slice(0, 1, 2).reshape({2});
  optim::Sgd sgd({w}, {.learning_rate = 0.25});
  for (int step = 0; step < 2; ++step) {
    const Tape tape;
    sgd.step(tape.gradients(sum(row * row) + sum(w)));
  }
  // Column 1 goes from x to x / 2 - 1 / 4, and the others lose 1 / 4.
  CHECK_VALUES(w.value(), {0.5, 0.125, 2.5, 3.5, 0.875, 5.5});
}

BOOST_AUTO_TEST_CASE(so_does_one_from_another_thread_a_frozen_parameter_or_build) {
  Tensor transposed;
  w.freeze();
  std::thread([&] { transposed = transpose(w); }).join();
  w.unfreeze();
  const nn::Layer layer = nn::make<Transposed>();
  const Tape tape;
  CHECK_VALUES(tape.gradients(sum(transposed * transposed)) [w], { 2, 4, 6, 8, 10, 12 });
  const Tensor loss = sum(layer(floats({3, 4}).reshape({1, 2})));
  CHECK_VALUES(tape.gradients(loss)[layer.parameter("weight")], {3, 4});
}

BOOST_AUTO_TEST_CASE(a_view_that_an_assignment_left_behind_is_an_error) {
  const Tensor transposed = transpose(w);
  w.assign(context.ones({2, 3}));
  const Tape tape;
  CHECK_ERROR(InputError, tape.gradients(sum(transposed) + sum(w))[w], "before it was assigned");
}

BOOST_AUTO_TEST_CASE(a_value_that_the_tape_did_not_see_computed_is_an_error) {
  const Tensor before = w * 2;
  const Tensor cache = context.zeros({2, 2, 3});
  slice_write_in_place(cache.slice(0, 0, 1), unsqueeze(w, 0));
  const Tape tape;
  Tensor elsewhere;
  std::thread([&] { elsewhere = exp(w); }).join();
  const Gradients first = tape.gradients(sum(w * w));
  for (const Tensor& unseen : {before, cache, elsewhere, first[w], optim::global_norm(first),
                               optim::clip_by_norm(first, 1)[w]}) {
    const Gradients used_twice = tape.gradients(sum(unseen) + sum(w * v));
    CHECK_ERROR(InputError, used_twice[w], kPartial);
    CHECK_ERROR(InputError, optim::clip_by_norm(used_twice, 1), kPartial);
    CHECK_VALUES(used_twice[v], {5, 7, 9});
    // Here w would not train at all. The refused step changes nothing.
    const Gradients used_once = optim::clip_by_value(tape.gradients(sum(unseen) + sum(v)), 1);
    CHECK_ERROR(InputError, optim::Sgd({v, w}).step(used_once),
                "detach() it to make it a constant");
    CHECK_VALUES(v.value(), {1, 1, 1});
    CHECK_ERROR(InputError, tape.gradients(sum(unseen)), "compute it from them inside the tape");
  }
}

BOOST_AUTO_TEST_CASE(constants_stay_constants) {
  const Parameter teacher(context.ones({2, 3}));
  const Tensor cache = context.zeros({2, 3});
  slice_write_in_place(cache, w / w);
  const Tensor paused = [&] {
    const Tape::Pause pause;
    return w / w;
  }();
  for (const Tensor& ones : {(w / w).detach(), cache.detach(), paused, sign(w), teacher * 1}) {
    const Tape tape;
    const Gradients gradients = optim::clip_by_norm(tape.gradients(sum(ones * w)), 100);
    BOOST_TEST(gradients.entries().size() == 1);
    CHECK_VALUES(gradients[w], {1, 1, 1, 1, 1, 1});
  }
}

BOOST_AUTO_TEST_CASE(a_state_from_before_a_step_is_a_constant) {
  optim::Sgd sgd({v}, {.learning_rate = 0.5});
  Tensor state = floats({1, 2, 4});
  for (int step = 0; step < 2; ++step) {
    const Tape tape;
    state = state * v;
    sgd.step(tape.gradients(sum(state)));
  }
  CHECK_VALUES(v.value(), {0, -1, -3});
}

BOOST_AUTO_TEST_CASE(a_parameter_that_a_custom_gradient_captures_is_an_error) {
  const Tensor x = variable({1, 2, 3});
  const Tensor doubled = v * 2;
  const std::vector<ForwardFunction> forwards{
      [&](const auto& inputs) { return inputs[0] * v; },
      [&](const auto& inputs) { return sign(inputs[0] * doubled); },
      [&](const auto& inputs) { return inputs[0] * *static_cast<const float*>(v.value().data()); },
      [&](const auto&) { return v.value(); }};
  for (const ForwardFunction& forward : forwards) {
    const Tensor earlier = custom_gradient({x.detach()}, forward, pass_on);
    const Tape tape;
    const Gradients gradients = tape.gradients(sum(custom_gradient({x}, forward, pass_on) + v));
    CHECK_ERROR(InputError, gradients[v], "in a custom_gradient that does not list it");
    CHECK_VALUES(gradients[x], {1, 1, 1});
    CHECK_ERROR(InputError, tape.gradients(sum(earlier + v)), kPartial);
  }
  const Tape tape;
  CHECK_VALUES(tape.gradients(sum(custom_gradient({x, v}, forwards[0], pass_on) + v)) [v],
               { 2, 2, 2 });
  const auto detached = [&](const std::vector<Tensor>& inputs) {
    return inputs[0] * v.value().detach();
  };
  CHECK_VALUES(tape.gradients(sum(custom_gradient({x}, detached, pass_on) + v)) [v], { 1, 1, 1 });
}

BOOST_AUTO_TEST_CASE(replay_calls_a_forward_function_that_reads_values) {
  const auto squared = [](const std::vector<Tensor>& inputs) {
    const float value = *static_cast<const float*>(inputs[0].data());
    return inputs[0].context().full({1}, value * value);
  };
  const Tensor x = floats({2});
  const Tape tape;
  const Tensor y = custom_gradient({x + 1}, squared, pass_on) * 10;
  CHECK_VALUES(y, {90});
  CHECK_VALUES(tape.replay(context, {{x, floats({4})}}, {y})[0], {250});
}

BOOST_AUTO_TEST_CASE(replay_refuses_what_may_have_come_from_values_that_were_read) {
  const Tensor x = floats({2, 6});
  const Tensor factor = floats({3});
  const Tape tape;
  const Tensor total = sum(x * factor.item());
  const Tensor shares = x / total.item();
  CHECK_VALUES(tape.replay(context, {{x, floats({1, 1})}}, {total})[0], {6});
  CHECK_ERROR(InputError, tape.replay(context, {{x, floats({1, 1})}}, {shares}),
              "the program read the values of f32[] before it ran div");
}

BOOST_AUTO_TEST_CASE(backward_through_many_slices_touches_each_element_a_few_times) {
  const Context counting = Context::open({.chain = {"reference"}, .profile = true});
  const Tensor x = counting.ones({1000, 4}).set_requires_grad();
  const Tape tape;
  std::vector<Tensor> parts = split(x, 1);
  for (int64_t row = 0; row < 999; ++row) parts.push_back(x.slice(0, row, row + 2));
  const Tensor loss = sum(x * 10) + sum(concat(parts)) + sum(x * 100);
  const std::vector<float> gradient = tape.gradients(loss)[x].to_vector();
  BOOST_TEST(gradient.front() == 112);
  BOOST_TEST(gradient.back() == 112);
  BOOST_TEST(std::ranges::count(gradient, 113) == 998 * 4);
  BOOST_TEST(test::statistics(counting, "add", "reference").flops < 10 * 4000);
  BOOST_TEST(test::statistics(counting, "fill", "reference").calls < 10);
}

BOOST_AUTO_TEST_SUITE_END()
