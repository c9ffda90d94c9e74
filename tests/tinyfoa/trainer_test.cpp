#include <algorithm>
#include <set>

#include "fixtures.hpp"
#include "layers/standardize.hpp"
#include "training/plan.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace trainer_test {

nn::Layer measured(const std::string& backend, const Shape& shape, const std::vector<float>& values,
                   int64_t batch) {
  const auto data = dataset_in_memory("values", shape, DType::f32, bytes_of(values),
                                      std::vector<int32_t>(values.size() / shape.element_count()));
  nn::Layer layer = standardize(test::context(backend), shape);
  measure_statistics(layer, *data, batch);
  return layer;
}

// Large enough, and trained for long enough, to tell stripes apart.
TrainOptions able_network(Architecture architecture) {
  TrainOptions options = small_network(architecture);
  options.channels = {16, 16};
  options.epochs = 10;
  options.batch = 20;
  options.learning_rate = 0.03;
  return options;
}

}  // namespace trainer_test

BOOST_AUTO_TEST_SUITE(trainer_test)

BOOST_AUTO_TEST_CASE(learns_stripes) {
  const auto training = stripes(400);
  const auto held_out = stripes(100, 2);
  for (const char* backend : test::kComputingBackends) {
    for (const Architecture architecture : kArchitectures) {
      for (const Schedule schedule : kSchedules) {
        BOOST_TEST_INFO_SCOPE(backend << " " << name_of(architecture) << " " << name_of(schedule));
        TrainOptions options = able_network(architecture);
        options.schedule = schedule;
        std::vector<LayerResult> results;
        const Network network =
            train(test::context(backend), *training, held_out.get(), options,
                  {.on_layer = [&](const LayerResult& result) { results.push_back(result); }});
        BOOST_REQUIRE_EQUAL(results.size(), 2);
        for (int64_t layer = 0; layer < 2; ++layer) {
          BOOST_TEST(results[layer].layer == layer);
          BOOST_TEST(results[layer].test_accuracy.value_or(0) > 0.95);
        }
        BOOST_TEST(evaluate(network, *held_out).accuracy == results[1].test_accuracy.value_or(0));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(many_classes_are_learned_about_as_well_as_by_their_centres) {
  // Centres lie some 25 deviations of the noise apart, so the nearest one is always right.
  for (const int32_t classes : {2, 11, 500}) {
    const Clusters kind{.classes = classes, .shape = {32}};
    const Context context = test::context("highway");
    const Network network =
        train(context, *clusters(kind, 6), nullptr, {.epochs = classes == 500 ? 2 : 0});
    BOOST_TEST(evaluate(network, *clusters(kind, 2, 2)).accuracy > 0.99, classes << " classes");
  }
}

BOOST_AUTO_TEST_CASE(by_default_every_block_gets_some_steps) {
  BOOST_TEST(plan(test::context(), *stripes(20), {.slices = 2}).epochs == 100);
  BOOST_TEST(plan(test::context(), *stripes(20), {.slices = 12}).epochs == 4 * 12 * 12);
}

BOOST_AUTO_TEST_CASE(progress_counts_every_sample_of_every_epoch) {
  TrainOptions options = small_network();
  options.epochs = 2;
  std::string seen;
  train(test::context(), *stripes(13), nullptr, options, {.on_step = [&](const Progress& progress) {
          seen += std::to_string(progress.layer) + std::to_string(progress.epoch) + ":" +
                  std::to_string(progress.samples_done) + " ";
          BOOST_TEST(progress.samples == 13);
          BOOST_TEST(progress.loss.value_or(0) > 0);
        }});
  BOOST_TEST(seen == "00:10 00:13 01:10 01:13 10:10 10:13 11:10 11:13 ");
}

BOOST_AUTO_TEST_CASE(the_seed_decides_the_result) {
  const Context context = test::context("highway");
  const auto data = stripes(30);
  TrainOptions options = small_network();
  const Snapshot first = snapshot(train(context, *data, nullptr, options));
  BOOST_TEST(differences(train(context, *data, data.get(), options), first) == "");
  options.seed = uint64_t{1} << 32;
  BOOST_TEST(differences(train(context, *data, nullptr, options), first) != "");
}

BOOST_AUTO_TEST_CASE(finished_layers_keep_only_bits_scales_and_biases) {
  const Context context = test::context("highway");
  TrainOptions options = small_network();
  options.width = 256;
  const auto data = stripes(20);
  const Network network = train(context, *data, nullptr, options);
  // A word for each row of the first layer, and four for the second. Then the six statistics; for
  // each layer two scales, the biases, a head of four classes and the mean of each input; and for
  // each class its size and 18 rows.
  constexpr size_t kBytes = size_t{256} * (8 + 32) + sizeof(float) * (6 + 2 * (2 + 256 + 4 * 257) +
                                                                      16 + 256 + 4 * (1 + 18 * 16));
  BOOST_TEST(plan(context, *data, options).weight_bytes == kBytes);
  BOOST_TEST(plan(context, *data, options).parameters ==
             256 * (16 + 1) + (256 + 2 * 4) * (256 + 1));
  BOOST_TEST(context.memory_statistics().live_bytes <= kBytes);
}

BOOST_AUTO_TEST_CASE(the_plan_predicts_the_peak_of_the_tensors) {
  const auto data = stripes(130);
  for (const Architecture architecture : kArchitectures) {
    for (const Schedule schedule : kSchedules) {
      for (const int64_t slices : {1, 3}) {
        BOOST_TEST_INFO_SCOPE(name_of(architecture) << " " << name_of(schedule) << " " << slices);
        const Context context = test::context("highway");
        const TrainOptions options{.architecture = architecture,
                                   .width = 500,
                                   .channels = {16, 40},
                                   .epochs = 3,
                                   .schedule = schedule,
                                   .slices = slices,
                                   .batch = 40};
        const TrainingPlan planned = plan(context, *data, options);
        train(context, *data, data.get(), options);
        const double ratio = static_cast<double>(context.memory_statistics().peak_bytes) /
                             static_cast<double>(planned.tensor_bytes);
        BOOST_TEST(std::abs(ratio - 1) < 0.02);
        BOOST_TEST(context.memory_statistics().peak_bytes <= buffer_allowance(planned));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_prediction_does_not_depend_on_its_batch) {
  const Context context = test::context("highway");
  const auto data = stripes(75);
  const Tensor samples = samples_of(context, *data);
  for (const Architecture architecture : kArchitectures) {
    const Network network = train(context, *data, nullptr, small_network(architecture));
    const Tensor all = network.logits(samples);
    for (const int64_t count : {1, 7, 32, 33}) {
      for (int64_t first = 0; first + count <= 75; first += count + 1) {
        BOOST_TEST((raw_bytes(network.logits(samples.slice(0, first, first + count))) ==
                    raw_bytes(all.slice(0, first, first + count))));
      }
    }
    BOOST_TEST((raw_bytes(network.logits(cast(samples, DType::f32))) == raw_bytes(all)));
    BOOST_TEST(to_string(network.logits(samples.slice(0, 0, 0))) == "f32[0, 4]");
    CHECK_ERROR(InputError, network.logits(context.zeros({4, 4})),
                "not a batch of samples of shape [4, 4]");
  }
}

BOOST_AUTO_TEST_CASE(fine_tuning_matches_classes_by_name_and_leaves_the_original) {
  const Context context = test::context("highway");
  const auto data = stripes(400);
  const Renamed original(*data, {"a", "b", "c", "d"});
  const Renamed rotated(*data, {"b", "c", "d", "a"});
  for (const Architecture architecture : kArchitectures) {
    const Network network = train(context, original, nullptr, able_network(architecture));
    const Snapshot before = snapshot(network);
    BOOST_TEST(evaluate(network, rotated).confusion.at({1, 0}) > 95);

    const TrainOptions options{.from = network, .epochs = 6, .learning_rate = 0.05, .batch = 20};
    const Network tuned = train(context, rotated, nullptr, options);
    BOOST_TEST(differences(network, before) == "");
    BOOST_TEST(tuned.schema().class_names == network.schema().class_names);
    BOOST_TEST(tuned.widths() == network.widths());
    BOOST_TEST(evaluate(tuned, rotated).accuracy > 0.9);
  }
}

BOOST_AUTO_TEST_CASE(fine_tuning_starts_from_the_network) {
  const Context context = test::context("highway");
  for (const Architecture architecture : kArchitectures) {
    const Network network = train(context, *stripes(40), nullptr, small_network(architecture));
    const Snapshot before = snapshot(network);
    const Snapshot after =
        snapshot(train(context, *stripes(1, 2), nullptr,
                       {.from = network, .epochs = 1, .learning_rate = 1e-20, .seed = 5}));
    for (const char* name : {"input.mean", "layer0.weight", "layer1.weight", "layer1.head"}) {
      BOOST_TEST((after.at(name) == before.at(name)), name);
    }
  }
}

BOOST_AUTO_TEST_CASE(statistics_are_by_column_by_channel_or_for_a_whole_grey_image) {
  const std::vector<float> values{1, 10, 7, 0, 2, 20, 7, 0, 3, 60, 7, 0};
  for (const char* backend : test::kComputingBackends) {
    const nn::Layer table = measured(backend, {4}, values, 2);
    CHECK_VALUES(table.parameter("mean"), {2, 30, 7, 0}, 1e-6);
    const Context context = table.parameter("mean").value().context();
    CHECK_VALUES(table(context.from_data<float>({1, 4}, {4, 0, 7, 0})),
                 {2, -30 / std::sqrt(700), 0, 0}, 1e-6);

    const nn::Layer colour = measured(backend, {2, 1, 2}, values, 2);
    CHECK_VALUES(colour.parameter("mean"), {16, 3.5}, 1e-6);
    CHECK_VALUES(colour.parameter("deviation"), {std::sqrt(2578 / 5.0), std::sqrt(14.7)}, 1e-6);
    CHECK_VALUES(measured(backend, {2, 2}, values, 2).parameter("mean"), {9.75}, 1e-6);
    CHECK_ERROR(InputError, measured(backend, {2}, {1, 2, INFINITY, 3}, 2),
                "values: its values are not finite");
  }
}

BOOST_AUTO_TEST_CASE(statistics_hold_far_from_zero_and_across_batches) {
  for (const char* backend : test::kComputingBackends) {
    for (const float centre : {1e4F, 4e6F}) {
      for (const Shape& shape : {Shape{1}, Shape{10, 10}}) {
        BOOST_TEST_INFO_SCOPE(backend << ", " << centre << ", " << to_string(shape));
        std::vector<float> values(40'000, centre - 1);
        std::fill(values.begin() + 20'000, values.end(), centre + 1);
        const nn::Layer layer = measured(backend, shape, values, 130);
        CHECK_VALUES(layer.parameter("mean") - centre, {0}, 1e-3);
        CHECK_VALUES(layer.parameter("deviation"), {1}, 1e-3);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_constant_column_does_not_magnify_later_values) {
  for (const char* backend : test::kComputingBackends) {
    for (const float value : {0.0F, 0.1F, -9.81F, 101325.3F}) {
      BOOST_TEST_INFO_SCOPE(backend << ", " << value);
      const nn::Layer layer = measured(backend, {2}, std::vector(6000, value), 1000);
      CHECK_VALUES(layer.parameter("mean"), {value, value});
      BOOST_TEST(layer.parameter("deviation").value().to_vector()[0] >= 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(tiny_and_odd_sizes_train) {
  struct Case {
    uint32_t samples;
    Shape shape;
    int64_t width;
    int64_t slices;
  };
  // The last three have fewer steps than blocks, and more slices than rows or columns.
  const std::vector<Case> cases{{1, {4, 4}, 3, 2},       {11, {4, 4}, 1, 1},
                                {11, {16, 1, 1}, 2, 1},  {11, {1, 16}, 5, 4},
                                {11, {2, 2, 4}, 2, 256}, {2, {4, 4}, 1, 3}};
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (const auto& [samples, shape, width, slices] : cases) {
      const auto data = first_samples(stripes(11, 1, shape), samples);
      for (const Architecture architecture : kArchitectures) {
        for (const Schedule schedule : kSchedules) {
          BOOST_TEST_INFO_SCOPE(backend << " " << name_of(architecture) << to_string(shape));
          const TrainOptions options{.architecture = architecture,
                                     .width = width,
                                     .channels = {width, width},
                                     .epochs = 1,
                                     .schedule = schedule,
                                     .slices = slices,
                                     .batch = 4};
          const Tensor logits =
              train(context, *data, data.get(), options).logits(samples_of(context, *data));
          BOOST_TEST((logits.shape() == Shape{samples, 4}));
          BOOST_TEST(std::isfinite(sum(logits).item()));
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(runs_without_values_on_the_void_backend) {
  const auto data = stripes(20);
  for (const Architecture architecture : kArchitectures) {
    int layers = 0;
    train(test::context("void"), *data, data.get(), small_network(architecture),
          {.on_step = [](const Progress& progress) { BOOST_TEST(!progress.loss.has_value()); },
           .on_layer =
               [&](const LayerResult& result) {
                 BOOST_TEST(!result.test_accuracy.has_value());
                 ++layers;
               }});
    BOOST_TEST(layers == 2);
  }
}

BOOST_AUTO_TEST_CASE(refuses_bad_options_and_unfit_data) {
  const Context context = test::context();
  const auto data = stripes(20);
  const auto refusal = [&](const TrainOptions& options) {
    train(context, *data, nullptr, options);
  };
  constexpr Architecture kLocal = Architecture::locally_connected;
  CHECK_ERROR(InputError, refusal({.layers = 0}), "layers must be from 1");
  CHECK_ERROR(InputError, refusal({.width = 0}), "width must be from 1");
  CHECK_ERROR(InputError, refusal({.width = 1 << 21}), "width must be from 1 to 1048576");
  CHECK_ERROR(InputError, refusal({.architecture = kLocal, .channels = {}}),
              "layers must be from 1");
  CHECK_ERROR(InputError, refusal({.architecture = kLocal, .channels = {4, -1}}),
              "channels must be from 1");
  CHECK_ERROR(InputError, refusal({.epochs = -1}), "epochs must be from 0");
  CHECK_ERROR(InputError, refusal({.slices = 0}), "slices must be from 1");
  CHECK_ERROR(InputError, refusal({.batch = -1}), "batch must be from 1");
  CHECK_ERROR(InputError, refusal({.learning_rate = NAN}), "learning rate");
  CHECK_ERROR(InputError, refusal({.learning_rate = -1}), "learning rate");
  CHECK_ERROR(InputError, refusal({.memory_budget = 1000}), "the smallest that can is");
  CHECK_ERROR(InputError, refusal({.resume = true}), "no checkpoint to resume from");

  CHECK_ERROR(InputError, train(context, *stripes(0), nullptr), "no data to learn from");
  CHECK_ERROR(InputError, train(context, *stripes(1), nullptr), "one class");
  CHECK_ERROR(InputError, train(context, *stripes(2), data.get()), "it has the class \"2\"");
  const auto flat = stripes(4, 1, {16});
  CHECK_ERROR(InputError, train(context, *data, flat.get()), "its samples have shape [16]");
  CHECK_ERROR(InputError, train(context, *flat, nullptr, {.architecture = kLocal}), "need images");
}

BOOST_AUTO_TEST_CASE(an_unusable_folder_is_refused_before_the_first_step) {
  const test::TempDir folder;
  const std::string missing = folder.path() / "missing";
  const Callbacks no_steps{.on_step = [](const Progress&) { throw Error("a step ran"); }};
  const auto data = stripes(20);
  CHECK_ERROR(InputError, train(test::context(), *data, nullptr, {.scratch = missing}, no_steps),
              missing);
  CHECK_ERROR(InputError,
              train(test::context(), *data, nullptr, {.checkpoint = missing + "/run"}, no_steps),
              missing);
}

BOOST_AUTO_TEST_CASE(the_budget_that_a_refusal_names_suits_a_slightly_larger_process) {
  const Context context = test::context("highway");
  const auto data = stripes(40);
  constexpr size_t kMiB = size_t{1} << 20;
  const auto plan_for = [&](size_t budget, size_t program) {
    return plan_with_test(context, *data, nullptr, {.width = 32, .memory_budget = budget}, {},
                          program);
  };
  for (size_t program = 9 * kMiB; program < 13 * kMiB; program += kMiB / 4) {
    size_t named = 0;
    try {
      plan_for(1, program);
    } catch (const InputError& refusal) {
      const std::string message = refusal.what();
      named = std::stoul(message.substr(message.rfind(' '))) * kMiB;
    }
    BOOST_TEST(plan_for(named, program + kMiB).peak_bytes <= named);
  }
}

BOOST_AUTO_TEST_SUITE_END()
