// timm/resnet18.a1_in1k against PyTorch's logits, from tools/fixtures/make_resnet18_logits.py.

#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace resnet18_test {

constexpr int64_t kSide = 224;

nn::Layer convolution(int64_t channels, int64_t kernel, int64_t stride) {
  return nn::conv2d(channels,
                    {.kernel = kernel, .stride = stride, .padding = kernel / 2, .bias = false});
}

nn::Layer block(int64_t channels, int64_t stride) {
  const nn::Layer body = nn::sequential(
      convolution(channels, 3, stride).named("conv1"), nn::batch_norm().named("bn1"), nn::relu(),
      convolution(channels, 3, 1).named("conv2"), nn::batch_norm().named("bn2"));
  const nn::Layer sum =
      stride == 1
          ? nn::residual(body)
          : nn::residual(body, nn::sequential(convolution(channels, 1, stride), nn::batch_norm()));
  return nn::sequential(sum.named("sum"), nn::relu());
}

nn::Layer stage(int64_t channels, int64_t stride) {
  return nn::sequential(block(channels, stride), block(channels, 1));
}

nn::Layer resnet18(const Context& context) {
  return nn::sequential(
      context, nn::input({3, kSide, kSide}), convolution(64, 7, 2).named("conv1"),
      nn::batch_norm().named("bn1"), nn::relu(), nn::max_pool2d(3, {.stride = 2, .padding = 1}),
      stage(64, 1).named("layer1"), stage(128, 2).named("layer2"), stage(256, 2).named("layer3"),
      stage(512, 2).named("layer4"), nn::global_avg_pool(), nn::dense(1000).named("fc"));
}

/// The same formula as the script's.
Tensor images(const Context& context) {
  std::vector<float> values;
  for (int64_t plane = 0; plane < 6; ++plane) {
    const int64_t image = plane / 3;
    const int64_t channel = plane % 3;
    for (int64_t y = 0; y < kSide; ++y) {
      for (int64_t x = 0; x < kSide; ++x) {
        const int64_t level =
            (x * (3 + channel) + y * (2 + 5 * image) + x * y / 16 + 40 * channel) % 256;
        values.push_back(static_cast<float>(level) / 64 - 2);
      }
    }
  }
  return context.from_data({2, 3, kSide, kSide}, values);
}

void check_logits(const std::string& backend) {
  const Context context = test::context(backend);
  const nn::Layer net = resnet18(context).eval();
  BOOST_TEST(net.parameter_count() == 11'689'512);
  load_weights(
      net, FERRULE_MODEL_CACHE "/timm/resnet18.a1_in1k/model.safetensors",
      {.renames = {{"layer#.#.*", "layer#.#.sum.body.*"}, {"*.body.downsample.*", "*.shortcut.*"}},
       .ignore = {"*.num_batches_tracked"}});
  BOOST_TEST(context.memory_statistics().live_bytes == 0);
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);

  const Tensor logits = net(images(context));
  const Tensor expected =
      read_npy(context, test::source_dir() / "tests/models/resnet18_logits.npy");
  BOOST_REQUIRE(logits.shape() == expected.shape());
  const std::vector<float> got = logits.to_vector();
  const std::vector<float> wanted = expected.to_vector();
  float worst = 0;
  for (size_t index = 0; index < got.size(); ++index) {
    BOOST_REQUIRE(std::isfinite(got[index]));
    worst = std::max(worst, std::abs(got[index] - wanted[index]));
  }
  BOOST_TEST_MESSAGE(backend << ": the largest difference is " << worst);
  BOOST_TEST(worst <= 1e-3);
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);
}

}  // namespace resnet18_test

BOOST_AUTO_TEST_SUITE(resnet18_test)

BOOST_AUTO_TEST_CASE(highway_gives_pytorchs_logits) { check_logits("highway"); }
BOOST_AUTO_TEST_CASE(reference_gives_pytorchs_logits) { check_logits("reference"); }

BOOST_AUTO_TEST_SUITE_END()
