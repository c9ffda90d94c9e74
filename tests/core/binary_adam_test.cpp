#include "dispatch/op.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/optim.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace binary_adam_test {

// The gradient is [[-1, 0, -3], [1, 0, 1.5]], and a first step takes 0.5 * g / (|g| + 1) away.
struct Example {
  Example(const Context& context, DType input)
      : weights{context.from_data<float>({2, 3}, {0.5, -0.25, 0.9, 0.1, 0, 0}),
                context.zeros({2, 2, 3}), pack_bits(context.ones({2, 3})), context.ones({2})},
        dy(context.from_data<float>({2, 2}, {-3, 2, -1, 0})),
        x(context.from_data<float>({2, 3}, {1, 0, 1, 0, 0, 1})),
        offset(context.from_data<float>({3}, {0.5, 0, 0.25})),
        step(context.ones({}, DType::i32)) {
    if (input == DType::bits) x = pack_bits(x);
  }

  void run(const optim::AdamOptions& options = {.learning_rate = 0.5, .eps = 1}) const {
    optim::binary_adam_step(weights, dy, x, offset, step, options);
  }

  void check() const {
    CHECK_VALUES(weights.latent, {0.75, -0.25, 1, -0.15, 0, -0.3}, 1e-6);
    CHECK_VALUES(weights.moments, {-0.1, 0, -0.3, 0.1, 0, 0.15, 0.001, 0, 0.009, 0.001, 0, 0.00225},
                 1e-6);
    CHECK_VALUES(unpack_bits(weights.signs), {1, 0, 1, 0, 0, 0});
    CHECK_VALUES(weights.magnitudes, {2, 0.45}, 1e-6);
  }

  optim::BinaryWeights weights;
  Tensor dy;
  Tensor x;
  Tensor offset;
  Tensor step;
};

}  // namespace binary_adam_test

BOOST_AUTO_TEST_SUITE(binary_adam_test)

BOOST_AUTO_TEST_CASE(kernels_match_a_hand_calculation) {
  for (const char* backend : test::kComputingBackends) {
    for (const DType input : {DType::f32, DType::bits}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << to_string(input));
      const Example example(test::context(backend), input);
      example.run();
      example.check();
    }
  }
}

BOOST_AUTO_TEST_CASE(an_input_that_equals_its_offset_moves_no_weight) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (const double value : {0.3, 1.0}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << value);
      const Tensor x = context.full({100, 70}, value);
      const optim::BinaryWeights weights{context.zeros({19, 70}), context.zeros({2, 19, 70}),
                                         context.zeros({19, 70}, DType::bits), context.ones({19})};
      optim::binary_adam_step(weights, context.random({100, 19}, Distribution::normal(0, 1)),
                              value == 1 ? pack_bits(x) : x, context.full({70}, value),
                              context.ones({}, DType::i32));
      BOOST_TEST(amax(abs(weights.latent)).item() == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_decomposition_matches_it_too) {
  for (const DType input : {DType::f32, DType::bits}) {
    const Example example(test::context(), input);
    const auto& [latent, moments, signs, magnitudes] = example.weights;
    const std::array inputs{latent,     moments,   signs,          magnitudes,
                            example.dy, example.x, example.offset, example.step};
    const detail::Attributes attrs =
        FerruleAdamAttrs{.learning_rate = 0.5, .beta1 = 0.9, .beta2 = 0.999, .eps = 1};
    const detail::OpCall call{detail::binary_adam_step_op, inputs, attrs};
    call.op.compose(call, detail::infer(call));
    example.check();
  }
}

BOOST_AUTO_TEST_CASE(bad_operands_are_named) {
  const Context context = test::context();
  Example example(context, DType::f32);
  CHECK_ERROR(InputError, example.run({.beta1 = 1}), "beta1 must be at least 0 and below 1");
  example.step = context.zeros({}, DType::i32);
  CHECK_ERROR(InputError, example.run(), "the step count is 0");
  example.x = example.x.cast(DType::f16);
  CHECK_ERROR(InputError, example.run(), "x must be f32[2, 3], but is f16[2, 3]");
  example.dy = context.ones({3, 2});
  CHECK_ERROR(InputError, example.run(), "dy must be f32[2, 2], but is f32[3, 2]");
  example.weights.moments = context.zeros({2, 3});
  CHECK_ERROR(InputError, example.run(), "moments must be f32[2, 2, 3], but is f32[2, 3]");
}

BOOST_AUTO_TEST_SUITE_END()
