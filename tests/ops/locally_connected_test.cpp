// TinyFoA's two kinds of layer, each against the same computation in plainer ops.
#include "samples.hpp"

using namespace ferrule;

namespace locally_connected_test {

Tensor noise(const Context& context, const Shape& shape) {
  return context.random(shape, Distribution::uniform(-1, 1));
}

std::vector<double> values_of(const Tensor& tensor) {
  const Tape::Pause pause;
  const std::vector<float> values = tensor.to_vector();
  return {values.begin(), values.end()};
}

/// Pads by 1, unfolds 3 x 3 windows, and multiplies at each position.
Tensor unfolded_product(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride) {
  const Tensor windows = unfold(unfold(pad2d(x, {1, 1, 1, 1}), 2, 3, stride), 3, 3, stride);
  const Tensor patches = flatten(permute(windows, {2, 3, 0, 1, 4, 5}), 3);
  return permute(matmul(patches, transpose(flatten(weight, 3))), {2, 3, 0, 1}) + bias;
}

using Layer = std::function<Tensor(const Tensor& x, const Tensor& weight, const Tensor& bias)>;

/// Compares results, and the gradients of all three inputs.
void check_equal(const Layer& layer, const Layer& plain, std::array<Tensor, 3> inputs) {
  for (Tensor& input : inputs) input.set_requires_grad();
  const auto& [x, weight, bias] = inputs;
  const Tensor upstream = noise(x.context(), plain(x, weight, bias).shape());
  const auto results_of = [&](const Layer& compute) {
    const Tape tape;
    const Tensor y = compute(inputs[0], inputs[1], inputs[2]);
    const Gradients gradients = tape.gradients(y, upstream);
    return std::array{y, gradients[inputs[0]], gradients[inputs[1]], gradients[inputs[2]]};
  };
  const auto got = results_of(layer);
  const auto want = results_of(plain);
  for (size_t i = 0; i < got.size(); ++i) {
    BOOST_TEST_INFO_SCOPE("result " << i);
    BOOST_TEST(got[i].shape() == want[i].shape());
    CHECK_VALUES(got[i], values_of(want[i]), 1e-5);
  }
}

}  // namespace locally_connected_test

BOOST_AUTO_TEST_SUITE(locally_connected_test)

BOOST_AUTO_TEST_CASE(equals_an_unfolded_product) {
  for (const char* backend : test::kComputingBackends) {
    for (const int64_t stride : {1, 2}) {
      BOOST_TEST_INFO_SCOPE(backend << ", stride " << stride);
      const Context context = test::context(backend);
      const int64_t height = 6 / stride;
      const int64_t width = 8 / stride;
      check_equal(
          [=](const Tensor& x, const Tensor& weight, const Tensor& bias) {
            return locally_connected2d(x, weight, bias, {.stride = {stride}, .padding = {1}});
          },
          [=](const Tensor& x, const Tensor& weight, const Tensor& bias) {
            return unfolded_product(x, weight, bias, stride);
          },
          {noise(context, {19, 3, 6, 8}), noise(context, {height, width, 7, 3, 3, 3}),
           noise(context, {7, height, width})});
    }
  }
}

BOOST_AUTO_TEST_CASE(takes_views_of_some_channels) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context context = test::context(backend);
    const auto block_of = [](const Tensor& weight) {
      return slice(slice(weight, 2, 4, 8), 3, 2, 5);
    };
    check_equal(
        [&](const Tensor& x, const Tensor& weight, const Tensor& bias) {
          return locally_connected2d(slice(x, 1, 2, 5), block_of(weight), slice(bias, 0, 4, 8),
                                     {.padding = {1}});
        },
        [&](const Tensor& x, const Tensor& weight, const Tensor& bias) {
          return unfolded_product(slice(x, 1, 2, 5), block_of(weight), slice(bias, 0, 4, 8), 1);
        },
        {noise(context, {5, 6, 4, 7}), noise(context, {4, 7, 9, 6, 3, 3}),
         noise(context, {9, 4, 7})});
  }
}

BOOST_AUTO_TEST_CASE(linear_on_bits_equals_linear_on_floats) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context context = test::context(backend);
    const Tensor x = noise(context, {11, 333});
    const Tensor latent = noise(context, {70, 333});
    const Tensor bias = test::pattern(context, {70});
    const Tensor ones_and_zeros = relu(sign(x));
    const Tensor signs = 2 * relu(sign(latent)) - 1;
    const Tensor x_bits = pack_bits(x);
    const Tensor weight = pack_bits(latent);
    CHECK_VALUES(unpack_bits(weight, -1, 1), values_of(signs));
    CHECK_VALUES(linear(x_bits, weight, bias), values_of(linear(ones_and_zeros, signs, bias)));
    CHECK_VALUES(linear(x, weight, bias), values_of(linear(x, signs, bias)), 1e-4);

    for (const int64_t stop : {192, 333}) {
      const auto cut = [=](const Tensor& matrix) {
        return slice_block(matrix, {3, 64}, {9, stop});
      };
      CHECK_VALUES(linear(cut(x_bits), cut(weight)),
                   values_of(linear(cut(ones_and_zeros), cut(signs))));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
