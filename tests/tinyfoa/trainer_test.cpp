#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>

#include "ferrule/tinyfoa.hpp"
#include "idx_bytes.hpp"
#include "support/errors.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using boost::test_tools::per_element;

namespace {

const std::vector<std::string> kBackends{"reference", "highway"};

Context open(const std::string& backend) {
  return Context::open({.backends = {backend}, .strict = true});
}

template <class Values>
std::vector<std::byte> bytes_of(const Values& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

std::unique_ptr<Dataset> stripes(uint32_t count, uint32_t seed) {
  const test::Stripes data(count, seed);
  return dataset_in_memory("stripes", {4, 4}, DType::u8, bytes_of(data.images),
                           {data.labels.begin(), data.labels.end()});
}

Parameter find(const Network& network, const std::string& path) {
  for (const auto& [name, parameter] : network.named_parameters()) {
    if (name == path) return parameter;
  }
  throw Error("no parameter " + path);
}

std::vector<float> values_of(const Network& network, const std::string& path) {
  return find(network, path).value().to_vector();
}

void check_close(const std::vector<float>& got, const std::vector<float>& want) {
  BOOST_REQUIRE_EQUAL(got.size(), want.size());
  for (size_t index = 0; index < got.size(); ++index) {
    BOOST_CHECK_MESSAGE(std::abs(got[index] - want[index]) <= 1e-5,
                        "element " << index << " is " << got[index] << ", not " << want[index]);
  }
}

// wave() of expected_steps.py
void assign_wave(const Parameter& parameter, double phase, double amplitude) {
  const Tensor& old = parameter.value();
  std::vector<float> values(old.element_count());
  for (size_t step = 0; step < values.size(); ++step) {
    values[step] = static_cast<float>(amplitude * std::sin(phase + 0.7 * step * step));
  }
  parameter.assign(old.context().from_data(old.shape(), values));
}

// Notes the indices that are read.
class Watched : public Dataset {
 public:
  std::string name() const override { return "watched"; }
  Shape sample_shape() const override { return data_->sample_shape(); }
  int64_t size() const override { return data_->size(); }
  int64_t class_count() const override { return data_->class_count(); }
  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    seen.insert(seen.end(), indices.begin(), indices.end());
    return data_->read(context, indices);
  }

  mutable std::vector<int64_t> seen;

 private:
  std::unique_ptr<Dataset> data_ = stripes(23, 1);
};

}  // namespace

BOOST_AUTO_TEST_SUITE(trainer_test)

BOOST_AUTO_TEST_CASE(steps_match_pytorch) {
  struct Expected {
    std::vector<float> loss, weight, bias, logits;
  };
  // Printed by expected_steps.py.
  const std::vector<Expected> layers{
      {.loss = {1.780303},
       .weight = {0.824642, 0.971832, -0.599621, 0.833428, -0.478445, -0.213450, 0.724528,
                  -0.765097, 1.000000, 0.790694, 0.932034, -0.753446, 0.935718, -0.078825,
                  -0.029471, 0.968933},
       .bias = {0.272789, 0.144002, -0.411810, 0.270652},
       .logits = {-0.652385, 1.227392, -0.011992, -0.652385, 1.227392, -0.011992, 0.173760,
                  1.228866, -0.770500, -1.224447, 1.318835, -0.845298}},
      {.loss = {1.846947},
       .weight = {0.766661, 0.295961, -1.000000, 0.852188, 0.455774, 0.468939, 0.829747, -0.997533,
                  0.187613, 0.921508, 0.248747, -0.934416, 0.860057, 0.674927, 0.808345, 0.647099},
       .bias = {-0.081430, -0.283425, -0.048892, -0.066137},
       .logits = {-2.058364, 0.734405, -2.185206, -2.058364, 0.734405, -2.185206, -2.058364,
                  0.734405, -2.185206, -1.291100, 0.241283, -1.177000}}};
  std::vector<uint8_t> pixels(48);
  for (int index = 0; index < 48; ++index) pixels[index] = index * index * 37 % 251;
  const auto data = dataset_in_memory("waves", {4}, DType::u8, bytes_of(pixels),
                                      {0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2});

  for (const std::string& backend : kBackends) {
    const Context context = open(backend);
    Network network(context, *data);
    for (int layer = 0; layer < 2; ++layer) {
      BOOST_TEST_INFO_SCOPE(backend << ", layer " << layer);
      const std::string prefix = "layer" + std::to_string(layer) + ".";
      network.add_layer(4);
      assign_wave(find(network, prefix + "weight"), layer + 1, 0.98);
      assign_wave(find(network, prefix + "bias"), layer + 2, 0.3);
      assign_wave(find(network, prefix + "head"), layer + 3, 1);
      float loss = 0;
      train_last_layer(network, *data, {.learning_rate = 0.05, .batch = 4, .shuffle = false},
                       [&](const Progress& progress) { loss = *progress.loss; });

      check_close({loss}, layers[layer].loss);
      check_close(values_of(network, prefix + "weight"), layers[layer].weight);
      check_close(values_of(network, prefix + "bias"), layers[layer].bias);
      const Tensor samples = data->read(context, std::vector<int64_t>{0, 1, 2, 3}).samples;
      check_close(network.logits(samples).to_vector(), layers[layer].logits);
    }
  }
}

BOOST_AUTO_TEST_CASE(each_epoch_keeps_its_diagonal_block_fixed) {
  const auto data = stripes(200, 1);
  for (const std::string& backend : kBackends) {
    Network network(open(backend), *data);
    network.add_layer(7);
    std::vector<std::vector<float>> weights{values_of(network, "layer0.weight")};
    train_last_layer(network, *data, {.epochs = 3, .slices = 3, .batch = 20},
                     [&](const Progress& progress) {
                       if (progress.samples_done < progress.samples) return;
                       weights.push_back(values_of(network, "layer0.weight"));
                     });

    // A third of 7 rows and of 16 columns, rounded down.
    const std::vector<Block> fixed{{{2, 5}, {4, 10}}, {{4, 10}, {7, 16}}, {{0, 0}, {2, 5}}};
    BOOST_REQUIRE_EQUAL(weights.size(), 4);
    for (size_t epoch = 0; epoch < 3; ++epoch) {
      const auto& [start, stop] = fixed[epoch];
      for (int64_t index = 0; index < 7 * 16; ++index) {
        const bool inside = index / 16 >= start[0] && index / 16 < stop[0] &&
                            index % 16 >= start[1] && index % 16 < stop[1];
        BOOST_TEST_INFO(backend << ", epoch " << epoch << ", weight " << index);
        BOOST_TEST((weights[epoch + 1][index] == weights[epoch][index]) == inside);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(one_slice_or_an_empty_block_freezes_nothing) {
  const auto data = stripes(100, 1);
  for (const int64_t slices : {1, 100}) {
    Network network(open("reference"), *data);
    network.add_layer(4);
    const std::vector<float> before = values_of(network, "layer0.weight");
    train_last_layer(network, *data, {.slices = slices});
    BOOST_TEST(values_of(network, "layer0.weight") != before, per_element());
  }
}

BOOST_AUTO_TEST_CASE(weights_stay_within_one) {
  const auto data = stripes(100, 1);
  for (const std::string& backend : kBackends) {
    Network network(open(backend), *data);
    network.add_layer(8);
    train_last_layer(network, *data, {.learning_rate = 3, .batch = 10}, [&](const Progress&) {
      for (const char* name : {"layer0.weight", "layer0.bias"}) {
        BOOST_TEST(amax(abs(find(network, name))).item() == 1);
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(learns_stripes) {
  const auto training = stripes(600, 1);
  const auto test = stripes(200, 2);
  for (const std::string& backend : kBackends) {
    std::vector<LayerResult> results;
    const Network network =
        train(open(backend), *training, test.get(),
              {.width = 48, .epochs = 2, .learning_rate = 1e-2, .batch = 20},
              {.on_layer = [&](const LayerResult& result) { results.push_back(result); }});
    BOOST_REQUIRE_EQUAL(results.size(), 2);
    for (int64_t layer = 0; layer < 2; ++layer) {
      BOOST_TEST(results[layer].layer == layer);
      BOOST_TEST(*results[layer].test_accuracy > 0.95);
    }
    BOOST_TEST(accuracy(network, *test, 7) == *results[1].test_accuracy);
  }
}

BOOST_AUTO_TEST_CASE(a_prediction_does_not_depend_on_its_batch) {
  const auto data = stripes(40, 1);
  const Context context = open("reference");
  const Network network = train(context, *data, nullptr, {.width = 8, .batch = 10});
  const Tensor samples = data->read(context, std::vector<int64_t>{0, 1, 2, 3, 4}).samples;
  BOOST_TEST(network.logits(samples.slice(0, 2, 3)).to_vector() ==
                 network.logits(samples).slice(0, 2, 3).to_vector(),
             per_element());
}

BOOST_AUTO_TEST_CASE(a_finished_layer_is_binary_and_counts_zero_as_positive) {
  const Context context = open("reference");
  const auto data = dataset_in_memory("pair", {4}, DType::u8, std::vector<std::byte>(8), {0, 1});
  Network network(context, *data);
  network.add_layer(1);
  find(network, "layer0.weight").assign(context.from_data<float>({1, 4}, {0.5, -0.5, 0, 1}));
  network.last_layer().finish();
  check_close(values_of(network, "layer0.weight"), {0.5, -0.5, 0.5, 0.5});
  CHECK_ERROR(train_last_layer(network, *data, {}), "finished");
}

BOOST_AUTO_TEST_CASE(statistics_hold_far_from_zero_and_across_chunks) {
  // Half of the values are 9,999 and half are 10,001.
  std::vector<float> values(400'000, 9'999);
  std::fill(values.begin() + 200'000, values.end(), 10'001);
  const auto data =
      dataset_in_memory("far", {100}, DType::f32, bytes_of(values), std::vector<int32_t>(4000));
  const Network network(open("reference"), *data);
  BOOST_TEST(std::abs(values_of(network, "input.mean")[0] - 10'000) < 1e-3);
  BOOST_TEST(std::abs(values_of(network, "input.deviation")[0] - 1) < 1e-3);
}

BOOST_AUTO_TEST_CASE(the_order_depends_on_the_seed_and_the_epoch_alone) {
  const auto two_epochs = [](const std::string& backend, uint64_t seed) {
    const Watched data;
    Network network(open(backend), data);
    network.add_layer(4);
    data.seen.clear();
    train_last_layer(network, data, {.epochs = 2, .batch = 5, .seed = seed});
    return data.seen;
  };
  const std::vector<int64_t> order = two_epochs("reference", 7);
  BOOST_TEST(order == two_epochs("highway", 7), per_element());
  BOOST_TEST((order != two_epochs("reference", 7 + (uint64_t{1} << 32))));

  std::vector<int64_t> all(23);
  std::iota(all.begin(), all.end(), 0);
  BOOST_REQUIRE_EQUAL(order.size(), 46);
  BOOST_TEST(std::is_permutation(all.begin(), all.end(), order.begin()));
  BOOST_TEST(std::is_permutation(all.begin(), all.end(), order.begin() + 23));
  BOOST_TEST(!std::equal(order.begin(), order.begin() + 23, order.begin() + 23));
}

BOOST_AUTO_TEST_CASE(runs_without_values_on_the_void_backend) {
  const auto data = stripes(20, 1);
  int layers = 0;
  train(open("void"), *data, data.get(), {}, {.on_layer = [&](const LayerResult& result) {
          BOOST_TEST(!result.test_accuracy.has_value());
          ++layers;
        }});
  BOOST_TEST(layers == 2);
}

BOOST_AUTO_TEST_CASE(refuses_bad_options_and_unfit_data) {
  const Context context = open("reference");
  const auto data = stripes(20, 1);
  CHECK_ERROR(train(context, *data, nullptr, {.width = 0}), "width must be at least 1, not 0");
  CHECK_ERROR(train(context, *data, nullptr, {.batch = -1}), "batch must be at least 1, not -1");
  CHECK_ERROR(train(context, *data, nullptr, {.learning_rate = NAN}), "learning rate");
  CHECK_ERROR(train(context, *stripes(0, 1), nullptr), "no data to learn from");
  CHECK_ERROR(train(context, *stripes(2, 1), data.get()), "labels go up to 3");
  const auto flat = dataset_in_memory("flat", {16}, DType::u8, std::vector<std::byte>(16), {0});
  CHECK_ERROR(train(context, *data, flat.get()), "flat: its samples have shape [16]");
  CHECK_ERROR(Network(context, *data).logits(context.zeros({1, 4, 4})), "no layer yet");
}

BOOST_AUTO_TEST_SUITE_END()
