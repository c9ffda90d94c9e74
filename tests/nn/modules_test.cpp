#include "ops/samples.hpp"

using namespace ferrule;

namespace modules_test {

struct Doubler final : nn::Module {
  Tensor forward(const Tensor& x) override { return x * 2; }
};

/// Has two inputs, no forward(), and two children that it never calls.
class Decoder final : public nn::Module {
 public:
  Tensor step(const Tensor& x, const Tensor& cache) const { return project_(x) + cache; }

 private:
  nn::Layer project_ = child("project", nn::dense(2, {.initializer = nn::init::constant(1)}));
  nn::Layer dropout_ = child("dropout", nn::dropout());
  nn::Layer doubler_ = child("doubler", nn::make<Doubler>());
};

/// Declares a parameter and a child late, and is reached through its own method.
class Gate final : public nn::Module {
 public:
  Tensor mix(const Tensor& a, const Tensor& b) {
    build_once(a);
    return a * share_ + b;
  }

 private:
  void build(const Tensor& x) override {
    share_ = parameter("share", x.context(), {x.shape(-1)}, nn::init::constant(0.5));
    child("late", nn::dropout());
  }

  nn::Layer early_ = child("early", nn::relu());
  Parameter share_;
};

}  // namespace modules_test

BOOST_FIXTURE_TEST_SUITE(modules_test, test::OnReference)

BOOST_AUTO_TEST_CASE(a_module_with_its_own_methods_is_built_once_its_children_are) {
  const auto decoder = nn::make<Decoder>();
  CHECK_ERROR(InputError, decoder.parameters(),
              "its dense layer \"project\" does not know its input yet");
  nn::infer_shapes([&] { decoder.as<Decoder>().step(context.zeros({3}), context.zeros({2})); });
  BOOST_TEST(decoder.parameter_count() == 8);
  BOOST_TEST(context.memory_statistics().allocations == 0);
  CHECK_VALUES(decoder.as<Decoder>().step(floats({1, 2, 3}), floats({10, 20})), {17, 27});
  CHECK_ERROR(InputError, decoder(floats({1})), "it has no forward()");
  CHECK_ERROR(InputError, decoder.as<Gate>(), "not of the type");
}

BOOST_AUTO_TEST_CASE(a_method_can_build_its_module) {
  const auto gate = nn::make<Gate>().eval();
  CHECK_ERROR(InputError, gate.parameters(), "call build() first");
  CHECK_VALUES(gate.as<Gate>().mix(floats({2, 4}), floats({1, 1})), {2, 3});
  BOOST_TEST(gate.parameter_count() == 2);
  BOOST_TEST(!gate.child("late").module().training());
}

BOOST_AUTO_TEST_CASE(a_built_convolution_refuses_a_sample_without_its_batch) {
  const auto net =
      nn::sequential(context, nn::input({1, 5, 5}), nn::conv2d(4), nn::global_avg_pool());
  CHECK_ERROR(InputError, net(context.zeros({1, 5, 5})), "layer 0: conv2d: the input");
}

BOOST_AUTO_TEST_CASE(reshape_sizes_the_samples_of_an_empty_batch) {
  BOOST_TEST(to_string(nn::reshape({-1, 4})(context.zeros({0, 2, 6}))) == "f32[0, 3, 4]");
  BOOST_CHECK_THROW(nn::reshape({5})(context.zeros({0, 2, 6})), InputError);
}

BOOST_AUTO_TEST_CASE(a_first_call_that_throws_leaves_the_list_refused) {
  const auto net = nn::sequential(nn::dense(2), nn::reshape({3}), nn::sequential(nn::dense(1)));
  BOOST_CHECK_THROW(net(context.zeros({1, 4})), InputError);
  CHECK_ERROR(InputError, net.parameters(), "its dense layer \"2.0\" does not know its input yet");
}

BOOST_AUTO_TEST_CASE(modes_and_freezing_reach_every_descendant) {
  const auto body = nn::residual(nn::sequential(nn::dense(2), nn::batch_norm()));
  const auto net =
      nn::sequential(context, nn::input({2}), body.named("block"), nn::dense(1).named("head"));
  const nn::Module& norm = net.child("block.body.1").module();
  BOOST_TEST(norm.kind() == "batch_norm");
  BOOST_TEST(norm.training());
  net.eval();
  BOOST_TEST(!norm.training());
  net.train();
  BOOST_TEST(norm.training());
  CHECK_ERROR(InputError, net.child("body"),
              "no child \"body\"; it has block, block.body, block.body.0");

  const auto gradient_count = [&] {
    const Tape tape;
    return tape.gradients(sum(net(test::pattern(context, {3, 2})))).entries().size();
  };
  net.child("block").freeze();
  BOOST_TEST(gradient_count() == 2);
  net.unfreeze();
  BOOST_TEST(gradient_count() == 6);
}

BOOST_AUTO_TEST_CASE(ties_are_checked) {
  const Parameter shared(context.zeros({2, 3}));
  const auto tied = nn::dense(2).tie("weight", shared);
  CHECK_ERROR(InputError, tied.tie("weight", shared), "tied already");
  CHECK_ERROR(InputError, tied.build(context, nn::input({4})),
              "is [2, 4], so it cannot be tied to f32[2, 3]");
  BOOST_CHECK(tied.build(context, nn::input({3})).parameter("weight") == shared);
  CHECK_ERROR(InputError, tied.tie("bias", shared), "before that is built");
  CHECK_ERROR(InputError, nn::dense(2).tie("kernel", shared).build(context, nn::input({3})),
              "no parameter \"kernel\"");
}

BOOST_AUTO_TEST_CASE(a_summary_lists_every_layer_and_allocates_nothing) {
  const auto relu = nn::relu();
  const auto net = nn::sequential(context, nn::input({1, 6, 6}), nn::conv2d(4), nn::batch_norm(),
                                  relu, nn::flatten(), nn::dense(10).named("head"), relu);
  net.child("0").freeze();
  BOOST_TEST(net.summary() ==
             "path   kind        output        parameters\n"
             "(all)  sequential  [N, 10]              698\n"
             "0      conv2d      [N, 4, 4, 4]          40\n"
             "1      batch_norm  [N, 4, 4, 4]           8\n"
             "2      relu        [N, 4, 4, 4]           0\n"
             "3      flatten     [N, 64]                0\n"
             "head   dense       [N, 10]              650\n"
             "5      relu        [N, 10]                0\n"
             "698 parameters (658 trainable), 8 buffer values, 2824 bytes\n");
  BOOST_TEST(context.memory_statistics().allocations == 0);
}

BOOST_AUTO_TEST_CASE(a_parameter_that_a_custom_gradient_captures_is_refused) {
  const Parameter captured(floats({3}));
  const Tensor x = variable({2});
  const Tape tape;
  const Tensor loss = custom_gradient(
      {x}, [&](const auto& inputs) { return inputs[0] * captured; },
      [](const Tensor& upstream, const auto&, const Tensor&) { return std::vector{upstream}; });
  const Gradients gradients = tape.gradients(loss);
  CHECK_VALUES(gradients[x], {1});
  CHECK_ERROR(InputError, gradients.find(captured), "in a custom_gradient that does not list it");
}

BOOST_AUTO_TEST_SUITE_END()
