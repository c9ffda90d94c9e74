#include <algorithm>

#include "samples.hpp"

using namespace ferrule;

namespace nn_test {

struct Expected {
  Shape shape;
  std::vector<double> output;
  std::vector<double> input_gradient;
  std::vector<double> weight_gradient;
  std::vector<double> bias_gradient;
};

/// The input, the weight, the bias and the upstream gradient are each test::pattern.
void check_layer(const std::function<nn::Layer()>& make, const Shape& input, const Expected& want) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context context = test::context(backend);
    const Shape sample(std::span(input.begin() + 1, input.end()));
    const nn::Layer layer = make().build(context, nn::input(sample));
    for (const Parameter& parameter : layer.parameters()) {
      parameter.assign(test::pattern(context, parameter.value().shape()));
    }
    const Tensor x = test::pattern(context, input).set_requires_grad();
    const Tape tape;
    const Tensor y = layer(x);
    BOOST_TEST(y.shape() == want.shape);
    CHECK_VALUES(y, want.output);
    const Gradients gradients = tape.gradients(y, test::pattern(context, y.shape()));
    CHECK_VALUES(gradients[x], want.input_gradient);
    CHECK_VALUES(gradients[layer.parameter("weight")], want.weight_gradient);
    CHECK_VALUES(gradients[layer.parameter("bias")], want.bias_gradient);
  }
}

std::string summary(const nn::Layer& net) {
  std::string text;
  for (const auto& [name, parameter] : net.named_parameters()) {
    text += (text.empty() ? "" : " ") + name + to_string(parameter.value().shape());
  }
  return text;
}

/// Scales by a parameter and shifts by a buffer. It checks its input only after declaring those.
class Calibration final : public nn::Module {
  void build(const Tensor& x) override {
    scale_ = parameter("scale", x.context(), {x.shape(-1)}, nn::init::constant(2));
    shift_ = buffer("shift", x.context(), {}, nn::init::constant(1));
    if (x.rank() != 2) throw InputError("calibration: it needs a matrix");
  }
  Tensor forward(const Tensor& x) override { return x * scale_ + shift_; }

  Parameter scale_;
  Parameter shift_;
};

}  // namespace nn_test

BOOST_FIXTURE_TEST_SUITE(nn_test, test::OnReference)

BOOST_AUTO_TEST_CASE(dense_matches_pytorch) {
  check_layer([] { return nn::dense(2); }, {2, 2, 3},
              {.shape = {2, 2, 2},
               .output = {15, -3, -6, 9, -6, -7, -6, -9},
               .input_gradient = {9, 0, -9, -8, -2, 11, -4, -4, 10, 0, -6, 9},
               .weight_gradient = {11, -1, -13, -10, 7, -4},
               .bias_gradient = {3, -6}});
}

BOOST_AUTO_TEST_CASE(conv1d_matches_pytorch) {
  check_layer([] { return nn::conv1d(2, {.kernel = 2, .stride = 2, .padding = 1, .dilation = 2}); },
              {2, 2, 5},
              {.shape = {2, 2, 3},
               .output = {-4, 0, 0, -3, 3, -2, -6, -2, 0, -13, -1, 4},
               .input_gradient = {0, 6, 0, -17, 0, 0, 8, 0, 1, 0, 0, 1, 0, 6, 0, 0, -20, 0, 8, 0},
               .weight_gradient = {-9, -1, -9, -6, 2, 3, 3, 6},
               .bias_gradient = {-2, 3}});
}

BOOST_AUTO_TEST_CASE(conv2d_matches_pytorch) {
  const nn::ConvLayerOptions options{
      .kernel = {2, 3}, .stride = {1, 2}, .padding = {0, 1}, .groups = 2};
  check_layer([&] { return nn::conv2d(2, options); }, {1, 2, 3, 4},
              {.shape = {1, 2, 2, 2},
               .output = {5, 4, -15, -15, 1, 1, -16, -10},
               .input_gradient = {0,  -9, 0, 0, -6, 18, 0,  -3, 6,  -5, -2, 2,
                                  -6, -2, 6, 0, -5, -5, 11, -4, -1, -7, 3,  -6},
               .weight_gradient = {2, 14, -3, -3, -5, 13, 1, -1, 7, 11, 3, -10},
               .bias_gradient = {-1, -2}});
}

BOOST_AUTO_TEST_CASE(building_infers_sizes_and_names_without_allocating) {
  const auto features = nn::sequential(nn::conv2d(4, {.stride = 2, .padding = 1}), nn::relu());
  const auto net = nn::sequential(context, nn::input({3, 28, 28}), features, nn::flatten(),
                                  nn::dense(10, {.bias = false}).named("head"));
  BOOST_TEST(summary(net) == "0.0.weight[4, 3, 3, 3] 0.0.bias[4] head.weight[10, 784]");
  BOOST_TEST(net.parameter_count() == 108 + 4 + 7840);
  BOOST_TEST(context.memory_statistics().allocations == 0);
  BOOST_TEST(context.op_statistics().empty());
  BOOST_TEST(net(context.zeros({5, 3, 28, 28})).shape() == (Shape{5, 10}));
}

BOOST_AUTO_TEST_CASE(first_values_depend_on_the_seed_and_not_on_the_order_of_reads) {
  const auto make = [](const char* backend, uint64_t seed) {
    const Context chosen = test::context(backend);
    chosen.set_seed(seed);
    return nn::sequential(chosen, nn::input({16}), nn::dense(16), nn::dense(16)).parameters();
  };
  const std::vector<Parameter> first = make("reference", 1);
  const std::vector<Parameter> second = make("highway", 1);
  const std::vector<float> later = second[2].value().to_vector();
  const std::vector<float> weight = first[0].value().to_vector();
  BOOST_CHECK(weight == second[0].value().to_vector());
  BOOST_CHECK(later == first[2].value().to_vector());
  BOOST_CHECK(weight != later);
  BOOST_CHECK(weight != make("reference", 2)[0].value().to_vector());
  // PyTorch's bound is 1 / sqrt(16).
  const auto [low, high] = std::ranges::minmax(weight);
  BOOST_TEST((-0.25 <= low && low < -0.2 && 0.2 < high && high <= 0.25));
}

BOOST_AUTO_TEST_CASE(a_layer_used_twice_ties_its_parameters) {
  const auto tied = nn::dense(1, {.bias = false});
  const auto net = nn::sequential(context, nn::input({1}), tied, tied);
  BOOST_TEST(summary(net) == "0.weight[1, 1] 1.weight[1, 1]");
  BOOST_TEST(net.parameter_count() == 1);
  net.parameter("1.weight").assign(context.full({1, 1}, 3));
  const Tape tape;
  const Tensor y = net(floats({2}));
  CHECK_VALUES(y, {18});
  CHECK_VALUES(tape.gradients(y)[net.parameter("0.weight")], {12});
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);
}

BOOST_AUTO_TEST_CASE(a_custom_module_builds_on_its_first_good_input) {
  const auto layer = nn::make<Calibration>();
  CHECK_ERROR(InputError, layer(floats({1, 2, 3})), "it needs a matrix");
  CHECK_VALUES(layer(floats({1, 2}).reshape({1, 2})), {3, 5});
  BOOST_TEST(summary(layer) == "scale[2] shift[]");
  BOOST_TEST(layer.parameters().size() == 1);
}

BOOST_AUTO_TEST_CASE(parameters_are_never_listed_in_part) {
  CHECK_ERROR(InputError, nn::dense(2).parameters(), "call build() first");
  const auto body = nn::sequential(context, nn::input({3}), nn::dense(2));
  const auto net = nn::sequential(body, nn::dense(1).named("head"));
  CHECK_ERROR(InputError, net.parameters(), "its dense layer \"head\" does not know its input yet");
  BOOST_TEST(net.build(context, nn::input({3})).parameters().size() == 4);
}

BOOST_AUTO_TEST_CASE(errors_name_the_layer) {
  const auto net = nn::sequential(context, nn::input({4, 8, 8}), nn::conv2d(16).named("stem"));
  CHECK_ERROR(InputError, net(context.zeros({1, 3, 8, 8})),
              "layer stem: conv2d: input has 3 channels but weight [16, 4, 3, 3] expects 4");
  CHECK_ERROR(InputError, net.parameter("weight"),
              "no parameter \"weight\"; it has stem.weight, stem.bias");
  CHECK_ERROR(InputError, net.parameter("stem.bias").assign(floats({1})),
              "the parameter is f32[16]");
  CHECK_ERROR(InputError, nn::sequential(context, nn::input({4, 2}), nn::relu(), nn::conv1d(1)),
              "layer 1: conv1d: the window of weight [1, 4, 3]");
  CHECK_ERROR(InputError, nn::sequential(context, nn::input({4}), nn::conv2d(1)),
              "must have 4 dimensions");
  CHECK_ERROR(InputError, nn::sequential(context, nn::input({3, 8}), nn::conv1d(2, {.groups = 2})),
              "3 input channels do not divide into 2 groups");
  CHECK_ERROR(InputError, nn::sequential(nn::relu().named("1"), nn::relu()),
              "the name \"1\" is used twice");
  CHECK_ERROR(InputError, nn::dense(0), "dense: it needs at least one feature");
  CHECK_ERROR(InputError, nn::conv2d(1, {.kernel = {1, 2, 3}}), "kernel needs one value or 2");
}

BOOST_AUTO_TEST_SUITE_END()
