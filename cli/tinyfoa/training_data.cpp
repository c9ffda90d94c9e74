#include "tinyfoa/training_data.hpp"

#include <fmt/core.h>

#include "text.hpp"
#include "tinyfoa/data_flags.hpp"

namespace ferrule::cli {
namespace {

constexpr double kUsualHoldout = 0.2;

void describe(const tinyfoa::HeldOut& sets) {
  const tinyfoa::Schema& schema = sets.training->schema();
  fmt::print(
      stderr, "data: {} training and {} test samples of shape {}, in {} classes{}\n",
      sets.training->size(), sets.test ? sets.test->size() : 0, to_string(schema.sample_shape),
      schema.class_count(),
      schema.label_name.empty() ? "" : " from column '" + printable(schema.label_name) + "'");
}

}  // namespace

void TrainingData::declare(Options& options) {
  options
      .path("--data", data_,
            "A CSV or TSV table, a .npy array, IDX or CIFAR files, or folders of images by class")
      .required = true;
  options.path("--test", test_, "The test set").default_text =
      "the test split in the data's folder, or else a holdout";
  options.share("--holdout", holdout_, "Test on this share of the data; 0 for no test")
      .default_text = fmt::format("{} without a test set", kUsualHoldout);
  options.integer("--limit", limit_, "Learn from the first N training samples alone");
  declare_labels(options, reading_);
  options.path("--test-labels", test_labels_, "The file of labels for --test");
  declare_reading(options, reading_);
}

void TrainingData::check() const {
  if (holdout_ && !test_.empty()) {
    throw InputError("--holdout and --test each choose the test set; give only one");
  }
  if (!test_labels_.empty() && test_.empty()) throw InputError("--test-labels needs --test");
}

tinyfoa::HeldOut TrainingData::open(const tinyfoa::TrainOptions& settings) const {
  tinyfoa::DataOptions reading = reading_;
  if (settings.from) reading.schema = settings.from->schema();
  tinyfoa::HeldOut sets{.training = open_with_notes(data_, reading)};

  if (!holdout_ && (!test_.empty() || tinyfoa::has_test_split(data_))) {
    sets.test = open_test(reading.schema.value_or(sets.training->schema()));
  } else if (const double share = holdout_.value_or(kUsualHoldout); share > 0) {
    sets = tinyfoa::hold_out(std::move(sets.training), share, settings.seed);
    fmt::print(stderr, "note: {}holding out {:g}% of the samples for testing, chosen by seed {}\n",
               holdout_ ? "" : "there is no test set, so ", 100 * share, settings.seed);
  }
  if (limit_ > 0) sets.training = tinyfoa::first_samples(std::move(sets.training), limit_);
  describe(sets);
  return sets;
}

std::unique_ptr<tinyfoa::Dataset> TrainingData::open_test(const tinyfoa::Schema& schema) const {
  tinyfoa::DataOptions reading = reading_;
  reading.schema = schema;
  reading.labels = test_labels_;
  // Named columns are found by their names, wherever the test table has them.
  if (!schema.label_name.empty()) reading.label_column.clear();
  if (!schema.feature_names.empty()) reading.ignored_columns.clear();
  return open_for_testing(test_.empty() ? data_ : test_, reading);
}

}  // namespace ferrule::cli
