
#include <algorithm>

#include "command.hpp"
#include "ferrule/tinyfoa.hpp"
#include "json_output.hpp"
#include "standard_streams.hpp"
#include "text.hpp"
#include "tinyfoa/data_flags.hpp"
#include "tinyfoa/scale_flag.hpp"

namespace ferrule::cli {
namespace {

using Names = std::vector<std::string>;
using Row = std::vector<std::string>;

// With more classes, a grid no longer fits a terminal.
constexpr size_t kMaxGridClasses = 20;
constexpr size_t kMaxGridWidth = 100;
constexpr size_t kMistakesShown = 3;

/// What became of one class's samples.
struct ClassResult {
  struct Mistake {
    int32_t predicted;
    int64_t count;
  };

  int64_t samples = 0;
  int64_t correct = 0;
  /// The most frequent first.
  std::vector<Mistake> mistakes;

  std::optional<double> recall() const {
    if (samples == 0) return std::nullopt;
    return static_cast<double>(correct) / static_cast<double>(samples);
  }
};

std::vector<ClassResult> by_class(const tinyfoa::Evaluation& evaluation, size_t classes) {
  std::vector<ClassResult> results(classes);
  for (const auto& [cell, count] : evaluation.confusion) {
    ClassResult& result = results[cell.first];
    result.samples += count;
    if (cell.first == cell.second) {
      result.correct = count;
    } else {
      result.mistakes.push_back({cell.second, count});
    }
  }
  for (ClassResult& result : results) {
    std::ranges::sort(result.mistakes, {}, [](const ClassResult::Mistake& mistake) {
      return std::pair(-mistake.count, mistake.predicted);
    });
  }
  return results;
}

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.2f}%", 100 * *share) : "-";
}

/// With `numbered`, numbers stand for the names above the columns.
Names grid(const Names& names, const std::vector<ClassResult>& results, bool numbered) {
  std::vector<Row> rows{{"true \\ predicted"}};
  for (size_t label = 0; label < names.size(); ++label) {
    const std::string heading = numbered ? fmt::format("#{}", label + 1) : names[label];
    rows.front().push_back(heading);
    Row row(names.size() + 1, "0");
    row[0] = numbered ? fmt::format("{:<3} {}", heading, names[label]) : heading;
    row[label + 1] = std::to_string(results[label].correct);
    for (const auto& [predicted, count] : results[label].mistakes) {
      row[predicted + 1] = std::to_string(count);
    }
    row.push_back(percent(results[label].recall()));
    rows.push_back(row);
  }
  rows.front().emplace_back("recall");
  return align_columns(rows, 1);
}

/// A line for each class that has samples, with its most frequent mistakes.
Names list(const Names& names, const std::vector<ClassResult>& results) {
  std::vector<Row> rows{{"class", "samples", "recall"}};
  Names endings{"  most often taken for"};
  for (size_t label = 0; label < names.size(); ++label) {
    const ClassResult& result = results[label];
    if (result.samples == 0) continue;
    rows.push_back({names[label], std::to_string(result.samples), percent(result.recall())});
    Names mistakes;
    for (const auto& [predicted, count] : result.mistakes) {
      if (mistakes.size() == kMistakesShown) break;
      mistakes.push_back(fmt::format("{} ({})", names[predicted], count));
    }
    endings.push_back(mistakes.empty() ? "" : "  " + join(mistakes, ", "));
  }
  Names lines = align_columns(rows, 1);
  for (size_t index = 0; index < lines.size(); ++index) lines[index] += endings[index];
  return lines;
}

Names confusion_table(const Names& names, const std::vector<ClassResult>& results) {
  if (names.size() > kMaxGridClasses) return list(names, results);
  const Names named = grid(names, results, false);
  const Names numbered = grid(names, results, true);
  const bool fits =
      display_width(named.front()) <= std::max(kMaxGridWidth, numbered.front().size());
  return fits ? named : numbered;
}

void print_text(const tinyfoa::Evaluation& evaluation, Names names) {
  for (std::string& name : names) name = printable(name);
  fmt::print("accuracy {} on {}\n\n{}\n", percent(evaluation.accuracy),
             counted(evaluation.samples, "sample"),
             join(confusion_table(names, by_class(evaluation, names.size())), "\n"));
}

void print_as_json(const tinyfoa::Evaluation& evaluation, const Names& names) {
  const auto recalls = map_to_vector(by_class(evaluation, names.size()), &ClassResult::recall);
  // Only the cells that occur, since a full matrix grows with the square of the classes.
  std::vector<Json> confusion;
  confusion.reserve(evaluation.confusion.size());
  for (const auto& [cell, count] : evaluation.confusion) {
    confusion.push_back(Json::object(
        {{"true", names[cell.first]}, {"predicted", names[cell.second]}, {"count", count}}));
  }
  print_json({{"accuracy", evaluation.accuracy},
              {"samples", evaluation.samples},
              {"classes", names},
              {"recall", recalls},
              {"confusion", confusion}});
}

class Eval : public Command {
 public:
  std::string summary() const override { return "Measure a TinyFoA model on labelled data"; }

  void declare(Options& options) override {
    options.path("MODEL", model_, "A model that `train --out` saved").required = true;
    options.path("--data", data_, "Labelled data; of a folder with two splits, the test split")
        .required = true;
    declare_labels(options, reading_);
    declare_reading(options, reading_);
    declare_any_scale(options, any_scale_);
  }

  ExitStatus run(Invocation& invocation) override {
    const auto network = tinyfoa::Network::load(invocation.context(), model_);
    reading_.schema = network.schema();
    const auto data = open_for_testing(data_, reading_);
    tell("data: {} from {}\n", counted(data->size(), "sample"), printable(data->name()));
    if (!any_scale_) tinyfoa::check_scale(network, *data, tell_note);
    const tinyfoa::Evaluation evaluation = tinyfoa::evaluate(network, *data);
    if (invocation.json()) {
      print_as_json(evaluation, network.schema().class_names);
    } else {
      print_text(evaluation, network.schema().class_names);
    }
    return ExitStatus::success;
  }

 private:
  std::string model_;
  std::string data_;
  data::DataOptions reading_;
  bool any_scale_ = false;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace ferrule::cli
