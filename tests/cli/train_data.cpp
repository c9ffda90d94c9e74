#include "train_data.hpp"

#include <array>
#include <sstream>

#include "data/idx_bytes.hpp"

namespace ferrule::test {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Outcome succeed(const Words& arguments) {
  Outcome outcome = run_ferrule(arguments);
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome;
}

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<nlohmann::json> json_lines(const Outcome& outcome) {
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  std::vector<nlohmann::json> values;
  for (const std::string& line : lines_of(outcome.out)) {
    values.push_back(nlohmann::json::parse(line));
  }
  return values;
}

std::vector<double> accuracies(const Outcome& outcome) {
  std::vector<double> found;
  for (const nlohmann::json& result : json_lines(outcome)) {
    BOOST_TEST(result.at("layer").get<size_t>() == found.size());
    BOOST_TEST(result.at("train_seconds").get<double>() > 0);
    found.push_back(result.at("test_accuracy"));
  }
  return found;
}

std::string sensor_table(int rows) {
  constexpr std::array kStates{"idle", "walk", "run"};
  std::string text = "id,state,x,y,z\n";
  uint32_t noise = 1;
  for (int row = 0; row < rows; ++row) {
    text += std::to_string(row) + "," + kStates[row % 3];
    for (int column = 0; column < 3; ++column) {
      noise = noise * 1664525 + 1013904223;
      text += "," + std::to_string((noise >> 28) + (column == row % 3 ? 100 : 0)) + ".5";
    }
    text += "\n";
  }
  return text;
}

std::string TrainData::write(const std::string& split, uint32_t count, uint32_t seed) const {
  const Stripes data(count, seed);
  folder.write(split + "-labels-idx1-ubyte", idx_bytes(8, {count}, data.labels));
  return folder.write(split + "-images-idx3-ubyte", idx_bytes(8, {count, 4, 4}, data.images));
}

Words TrainData::command(const Words& more) const {
  return Words{"train", "--data", folder.path(), "--width", "48", "--lr", "1e-2", "--batch", "20"} +
         more;
}

double TrainData::accuracy_of(const std::string& saved) const {
  return json_lines(run_ferrule({"eval", saved, "--data", folder.path(), "--json"}))
      .at(0)
      .at("accuracy");
}

}  // namespace ferrule::test
