#pragma once

#include "ferrule/tinyfoa.hpp"
#include "options.hpp"

namespace ferrule::cli {

/// The flags that say what `train` learns from and tests on.
class TrainingData {
 public:
  void declare(Options& options);
  /// Refuses flags that contradict each other.
  void check() const;

  /// Opens both sets, and describes them on standard error. With `--holdout 0` there is no test
  /// set.
  data::HeldOut open(const Context& context, const tinyfoa::TrainOptions& settings) const;

  const std::string& scratch() const { return reading_.scratch; }

 private:
  std::unique_ptr<data::Dataset> open_test(const data::Schema& schema) const;

  std::string data_;
  std::string test_;
  std::string test_labels_;
  std::optional<double> holdout_;
  int64_t limit_ = 0;
  data::DataOptions reading_;
};

}  // namespace ferrule::cli
