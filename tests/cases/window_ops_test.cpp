// What case files cannot say about pooling, resampling and convolutions: replay and messages.
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace window_ops_test {

Tensor drawn(const Context& context, const Shape& shape, uint64_t seed) {
  return random(random_key(context, Seed{seed}), shape);
}

}  // namespace window_ops_test

BOOST_AUTO_TEST_SUITE(window_ops_test)

BOOST_AUTO_TEST_CASE(each_op_replays_with_a_new_input_on_another_backend) {
  const Context reference = test::context("reference");
  const Context highway = test::context("highway");
  const Tensor weight = drawn(reference, {2, 2, 3, 2}, 1);
  const Tensor index = reference.from_data({3}, std::vector<int32_t>{4, 0, 4});
  const auto all_ops = [&](const Tensor& x) {
    return std::vector{
        max_pool2d(x, 3, {.stride = 2, .padding = 1, .ceil_mode = true}),
        avg_pool2d(x, 2, {.padding = 1, .count_include_pad = false}),
        index_select(x, index, 2),
        conv3d(unsqueeze(x, 1), unsqueeze(weight, 1), {}, {.padding = 1}),
        conv_transpose1d(flatten(x, 2), flatten(weight, 2), {}, {.stride = 2, .groups = 2}),
        conv_transpose2d(x, weight, {}, {.output_padding = 1, .dilation = 2}),
        upsample2d(x, {1.5, 2}),
        upsample2d(x, {0.7, 2.5}, {.mode = Interpolation::bilinear}),
        pad2d(x, {1, -2, 0, 3}, 0.5),
        im2col(x, 2, {.stride = 2, .padding = 1}),
        tril(x, -1)};
  };
  const Tensor recorded = drawn(reference, {2, 2, 5, 6}, 2);
  const Tensor fresh = drawn(reference, recorded.shape(), 3);
  Tape tape;
  const std::vector<Tensor> outputs = all_ops(recorded);
  tape.stop();

  const std::vector<Tensor> replayed = tape.replay(highway, {{recorded, fresh}}, outputs);
  const std::vector<Tensor> eager = all_ops(fresh);
  for (size_t op = 0; op < eager.size(); ++op) {
    BOOST_TEST_CONTEXT("op " << op) {
      const std::vector<float> wanted = eager[op].to_vector();
      BOOST_TEST(replayed[op].shape() == eager[op].shape());
      CHECK_VALUES(replayed[op], {wanted.begin(), wanted.end()}, 1e-5);
    }
  }
}

BOOST_AUTO_TEST_CASE(errors_name_the_op_and_the_values) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    const Tensor x = context.ones({1, 2, 4, 5});
    const Tensor weight = context.ones({2, 3, 2, 2});
    const Tensor index = context.from_data({2}, std::vector<int32_t>{1, 7});
    CHECK_ERROR(InputError, max_pool2d(x, 6),
                "max_pool2d: kernel_size [6, 6] with dilation [1, 1] does not");
    CHECK_ERROR(InputError, avg_pool2d(x, 3, {.padding = 2}),
                "avg_pool2d: padding [2, 2] is more than half");
    CHECK_ERROR(InputError, index_select(x, index, 3),
                "index 7 is out of range for dimension 3 of size 5");
    CHECK_ERROR(InputError, index_select(x, index, 3), "index_select");
    CHECK_ERROR(InputError, conv3d(x, unsqueeze(weight, 2)),
                "conv3d: input has 1 channels but weight");
    CHECK_ERROR(InputError, conv_transpose2d(x, weight, {}, {.output_padding = 1}),
                "conv_transpose2d: output_padding [1, 1] must be less than the stride");
    CHECK_ERROR(InputError, conv_transpose2d(x, weight, {}, {.groups = 3}),
                "conv_transpose2d: the 2 channels of f32[1, 2, 4, 5] do not divide into 3 groups");
    CHECK_ERROR(InputError, upsample2d(x, {0.1, 1}),
                "upsample2d: a factor of 0.1 leaves no usable extent");
    CHECK_ERROR(InputError, pad2d(x, {-3, -3, 0, 0}),
                "pad2d: pad: [-3, -3] crops more than all of");
    CHECK_ERROR(InputError, im2col(x, 5),
                "im2col: kernel_size [5, 5] with dilation [1, 1] does not fit");
    CHECK_ERROR(InputError, tril(index), "tril: it needs a matrix, but got i32[2]");
  }
}

BOOST_AUTO_TEST_SUITE_END()
