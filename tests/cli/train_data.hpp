#pragma once

#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include "run.hpp"
#include "support/files.hpp"

namespace ferrule::test {

using Words = std::vector<std::string>;
Words operator+(Words first, const Words& second);

/// Runs the program, and requires status 0.
Outcome succeed(const Words& arguments);
Words lines_of(const std::string& text);
std::vector<nlohmann::json> json_lines(const Outcome& outcome);
/// Each layer's, from `train --json`. Also checks the shape of every line.
std::vector<double> accuracies(const Outcome& outcome);

/// Rows whose "state" goes "idle", "walk", "run" in turn, and raises one of three readings.
std::string sensor_table(int rows);

/// A folder with both splits of some small images in four classes, and another for results.
struct TrainData {
  TempDir folder;
  TempDir results;
  std::string training = write("train", 600, 1);
  std::string test = write("t10k", 200, 2);
  std::string model = results.path() / "model.safetensors";

  std::string write(const std::string& split, uint32_t count, uint32_t seed) const;
  /// Trains a small network on the folder.
  Words command(const Words& more) const;
  /// On the test split, by `eval`.
  double accuracy_of(const std::string& saved) const;
};

}  // namespace ferrule::test
