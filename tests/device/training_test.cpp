#include "device/metered.hpp"
#include "ferrule/ferrule.hpp"
#include "tinyfoa/fixtures.hpp"

using namespace ferrule;

namespace training_test {

constexpr int64_t kBatch = 4;
constexpr uint64_t kBatchBytes = kBatch * (16 + 1) * 4;

/// A network and an optimizer of the given kind, whose weights may come from a file.
class Learner {
 public:
  Learner(const Context& context, const std::string& kind, const std::string& weights = "")
      : context_(context),
        network_(nn::sequential(context, nn::input({1, 4, 4}), nn::conv2d(2), nn::batch_norm(),
                                nn::relu(), nn::max_pool2d(2), nn::flatten(), nn::dense(6),
                                nn::layer_norm(), nn::gelu(), nn::dropout(0.2), nn::dense(3))) {
    const std::vector<Parameter> parameters = network_.parameters();
    if (kind == "sgd") {
      optimizer_ = std::make_shared<optim::Sgd>(parameters, optim::SgdOptions{.momentum = 0.9});
    } else if (kind == "adam") {
      optimizer_ = std::make_shared<optim::Adam>(parameters);
    } else {
      optimizer_ = std::make_shared<optim::AdamW>(parameters);
    }
    if (!weights.empty()) load_weights(network_, weights);
  }

  Tensor step() {
    std::vector<float> pixels(kBatch * 16);
    for (float& pixel : pixels) pixel = std::sin(static_cast<float>(++drawn_));
    const Tape tape;
    Tensor loss = cross_entropy(network_(context_.from_data({kBatch, 1, 4, 4}, pixels)),
                                context_.from_data<int32_t>({kBatch}, {0, 1, 2, 1}));
    optimizer_->step(optim::clip_by_value(optim::clip_by_norm(tape.gradients(loss), 0.5), 0.1));
    return loss;
  }

  const nn::Layer& network() const { return network_; }

 private:
  Context context_;
  nn::Layer network_;
  std::shared_ptr<optim::Optimizer> optimizer_;
  int drawn_ = 0;
};

}  // namespace training_test

BOOST_FIXTURE_TEST_SUITE(training_test, test::MeteredDevice)

BOOST_AUTO_TEST_CASE(a_step_uploads_its_batch_and_nothing_comes_back) {
  const test::TempDir folder;
  const std::string saved = folder.path() / "weights.safetensors";
  save_weights(Learner(test::context(), "sgd").network(), saved);
  for (const std::string kind : {"sgd", "adam", "adamw"}) {
    for (const std::string& weights : {std::string(), saved}) {
      BOOST_TEST_CONTEXT(kind << ' ' << weights) {
        Learner learner(open(), kind, weights);
        Learner expected(test::context(), kind, weights);
        for (int step = 0; step < 4; ++step) {
          Tensor loss;
          const Meter cost = cost_of([&] { loss = learner.step(); });
          BOOST_TEST(cost.downloaded_bytes == 0U);
          BOOST_TEST(cost.waits == 0U);
          if (step >= 1) BOOST_TEST(cost.uploaded_bytes == kBatchBytes);
          if (step >= 3) BOOST_TEST(cost.allocations == 0U);
          BOOST_TEST(loss.item() == expected.step().item());
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_tinyfoa_step_uploads_its_batch_and_waits_only_as_an_epoch_ends) {
  using namespace tinyfoa;
  constexpr int64_t kSamples = 50;
  const std::unique_ptr<Dataset> data = fixtures::stripes(kSamples);
  for (const Architecture architecture : fixtures::kArchitectures) {
    for (const Schedule schedule : fixtures::kSchedules) {
      const TrainOptions options{.architecture = architecture,
                                 .width = 16,
                                 .channels = {2, 4},
                                 .epochs = 2,
                                 .schedule = schedule,
                                 .batch = 10};
      std::vector<double> losses;
      std::vector<double> expected;
      Meter before{};
      train(open(), *data, nullptr, options, {.on_step = [&](const Progress& progress) {
              const bool ends = progress.samples_done == kSamples;
              if (ends) losses.push_back(progress.loss.value_or(0));
              // A layer's first step follows the passes that prepare it.
              if (progress.epoch != 0 || progress.samples_done != 10) {
                BOOST_TEST(meter.waits - before.waits == (ends ? 1U : 0U));
                BOOST_TEST(meter.downloaded_bytes - before.downloaded_bytes == (ends ? 4U : 0U));
                // Ten labels, and ten images of 16 bytes or rows of a word of bits.
                BOOST_TEST(meter.uploaded_bytes - before.uploaded_bytes ==
                           10U * (4 + (progress.layer == 0 ? 16 : 8)));
              }
              before = meter;
            }});
      train(test::context(), *data, nullptr, options, {.on_step = [&](const Progress& progress) {
              if (progress.samples_done == kSamples) expected.push_back(progress.loss.value_or(0));
            }});
      BOOST_REQUIRE(losses.size() == 4U);
      for (size_t epoch = 0; epoch < losses.size(); ++epoch) {
        BOOST_TEST(losses[epoch] == expected[epoch], boost::test_tools::tolerance(1e-6));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_step_that_warps_series_uploads_only_its_batch) {
  using namespace tinyfoa;
  const auto data = fixtures::clusters({.classes = 2, .shape = {20}}, 25);
  Meter before{};
  int checked = 0;
  train(open(), *data, nullptr, {.layers = 1, .width = 16, .epochs = 2, .batch = 10},
        {.on_step = [&](const Progress& progress) {
          if (progress.epoch == 1) {
            BOOST_TEST(meter.uploaded_bytes - before.uploaded_bytes == 10U * (1 + 20) * 4);
            ++checked;
          }
          before = meter;
        }});
  BOOST_TEST(checked == 5);
}

BOOST_AUTO_TEST_CASE(a_step_of_fine_tuning_waits_no_more_than_another) {
  using namespace tinyfoa;
  const std::unique_ptr<Dataset> data = fixtures::stripes(50);
  const Context context = open();
  const Network original = train(context, *data, nullptr, {.width = 16, .epochs = 20, .batch = 25});
  Meter before{};
  int checked = 0;
  train(context, *data, nullptr, {.from = original, .epochs = 1},
        {.on_step = [&](const Progress& progress) {
          if (progress.samples_done > 100 && progress.samples_done < progress.samples) {
            BOOST_TEST(meter.waits == before.waits);
            BOOST_TEST(meter.downloaded_bytes == before.downloaded_bytes);
            ++checked;
          }
          before = meter;
        }});
  BOOST_TEST(checked > 10);
}

BOOST_AUTO_TEST_CASE(a_training_plan_lists_declined_calls_and_runs_no_kernel) {
  const std::unique_ptr<tinyfoa::Dataset> data = tinyfoa::fixtures::stripes(50);
  const tinyfoa::TrainOptions options{.width = 16, .batch = 10};
  const auto declined = [&](const Context& context) {
    return tinyfoa::declined_calls(context, *data, options, tinyfoa::plan(context, *data, options));
  };
  BOOST_TEST(declined(open()).empty());
  const std::vector<DeclinedCall> calls = declined(open({{"lacks", " log_softmax "}}));
  BOOST_REQUIRE(calls.size() == 1U);
  BOOST_TEST(calls[0].op == "log_softmax");
  BOOST_TEST(calls[0].count == 2U * 3);
  BOOST_CHECK(calls[0].inputs.at(0).shape == Shape({10, data->class_count()}));
  BOOST_TEST(meter.kernels + meter.allocations == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
