#include "fixtures.hpp"
#include "training/layer_trainer.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace voting_test {

constexpr int kInputs = 7;
constexpr int kWidth = 6;
constexpr int kClasses = 3;
constexpr int kBatch = 5;
constexpr double kRate = 0.05;

/// A parameter with its gradient, and Adam as Kingma and Ba give it.
struct Learned {
  explicit Learned(const Tensor& start) {
    for (const float value : start.to_vector()) values.push_back(value);
    gradient = first = second = std::vector<double>(values.size());
  }

  void step(int count, double rate, double limit) {
    for (size_t at = 0; at < values.size(); ++at) {
      first[at] = 0.9 * first[at] + 0.1 * gradient[at];
      second[at] = 0.999 * second[at] + 0.001 * gradient[at] * gradient[at];
      values[at] -= rate * first[at] / (1 - std::pow(0.9, count)) /
                    (std::sqrt(second[at] / (1 - std::pow(0.999, count))) + 1e-8);
      values[at] = std::clamp(values[at], -limit, limit);
      gradient[at] = 0;
    }
  }

  std::vector<double> values, gradient, first, second;
};

double mean_magnitude(const std::vector<double>& values) {
  double total = 0;
  for (const double value : values) total += std::abs(value);
  return total / static_cast<double>(values.size());
}

/// The equations of docs/tinyfoa.md, in plain loops.
struct Equations {
  Learned weight, bias, head, head_bias;

  double step(const std::vector<float>& x, const std::vector<int32_t>& labels, int count) {
    const double scale = mean_magnitude(weight.values);
    std::vector<double> z;
    for (int at = 0; at < kBatch * kWidth; ++at) {
      z.push_back(bias.values[at % kWidth]);
      for (int i = 0; i < kInputs; ++i) {
        z.back() += x[at / kWidth * kInputs + i] *
                    std::copysign(scale, weight.values[at % kWidth * kInputs + i]);
      }
    }
    double loss = 0;
    for (int row = 0; row < kBatch; ++row) {
      loss += learn_from(&x[row * kInputs], &z[row * kWidth], labels[row], mean_magnitude(z));
    }
    for (Learned* part : {&weight, &bias}) part->step(count, kRate, 1);
    for (Learned* part : {&head, &head_bias}) part->step(count, kRate / 2, HUGE_VAL);
    return loss / kBatch;
  }

  double learn_from(const float* x, const double* z, int label, double magnitude) {
    std::vector<double> odds = head_bias.values;
    for (int at = 0; at < kClasses * kWidth; ++at) {
      odds[at / kWidth] += head.values[at] * std::copysign(1, z[at % kWidth]);
    }
    for (double& value : odds) value = std::exp(value);
    const double total = std::reduce(odds.begin(), odds.end());
    for (int k = 0; k < kClasses; ++k) {
      const double error = (odds[k] / total - (k == label ? 1 : 0)) / kBatch;
      head_bias.gradient[k] += error;
      for (int unit = 0; unit < kWidth; ++unit) {
        head.gradient[k * kWidth + unit] += error * std::copysign(1, z[unit]);
        if (std::abs(z[unit]) > magnitude) continue;
        const double dz = error * head.values[k * kWidth + unit] / magnitude;
        bias.gradient[unit] += dz;
        for (int i = 0; i < kInputs; ++i) weight.gradient[unit * kInputs + i] += dz * x[i];
      }
    }
    return -std::log(odds[label] / total);
  }
};

}  // namespace voting_test

BOOST_AUTO_TEST_SUITE(voting_test)

BOOST_AUTO_TEST_CASE(steps_follow_the_equations) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context context = test::context(backend);
    const nn::Layer module = binary_dense(kInputs, kWidth, kClasses, Readout::votes)
                                 .build(context, nn::input({kInputs}));
    auto& layer = module.as<BinaryLayer>();
    const Tensor latent = context.random({1, kWidth, kInputs}, Distribution::uniform(-1, 1));
    Equations wanted{Learned(latent), Learned(layer.bias()), Learned(layer.head()),
                     Learned(layer.head_bias())};
    LayerTrainer trainer(
        layer, {.slices = 1, .steps_per_epoch = 6, .learning_rate = kRate, .decay = false},
        [&](const Tile&) { return copy(latent); });
    const std::vector<int32_t> labels{0, 1, 2, 2, 0};
    for (int step = 0; step < 6; ++step) {
      const Tensor x = context.random({kBatch, kInputs}, Distribution::normal(0, 1));
      CHECK_VALUES(trainer.step(x, context.from_data({kBatch}, labels), step),
                   {wanted.step(x.to_vector(), labels, step + 1)}, 1e-4);
    }
    const Tensor weight = trainer.weights().read(trainer.weights().tiles().at(0));
    BOOST_CHECK(test::has_values(weight, wanted.weight.values, 1e-4));
    BOOST_CHECK(test::has_values(layer.bias(), wanted.bias.values, 1e-4));
    BOOST_CHECK(test::has_values(layer.head(), wanted.head.values, 1e-4));
    BOOST_CHECK(test::has_values(layer.head_bias(), wanted.head_bias.values, 1e-4));
  }
}

BOOST_AUTO_TEST_CASE(the_logits_are_the_mean_of_the_layers_own) {
  const Context context = test::context("highway");
  const auto data = stripes(20);
  const Network network = train(context, *data, nullptr, {.layers = 3, .width = 9, .epochs = 2});
  std::map<std::string, Tensor> stored;
  for (const auto& [name, parameter] : network.named_parameters()) stored[name] = parameter;

  const Tensor samples = samples_of(context, *data);
  Tensor x = (flatten(cast(samples, DType::f32), 1) - stored.at("input.mean")) /
             stored.at("input.deviation");
  Tensor total = context.zeros({20, 4});
  for (const std::string layer : {"layer0.", "layer1.", "layer2."}) {
    const auto own = [&](const char* name) { return stored.at(layer + name); };
    const Tensor weight = unpack_bits(own("weight"), -1) * own("weight_scale");
    const Tensor h = sign(linear(x - own("input_mean"), weight, own("bias")));
    total = total + linear(h, own("head"), own("head_bias"));
    x = relu(h);
  }
  BOOST_CHECK(is_close(network.logits(samples), total / 3));
}

BOOST_AUTO_TEST_SUITE_END()
