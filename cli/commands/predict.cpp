
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include "command.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/tinyfoa.hpp"
#include "json_output.hpp"
#include "standard_streams.hpp"
#include "text.hpp"
#include "tinyfoa/data_flags.hpp"
#include "tinyfoa/following.hpp"
#include "tinyfoa/scale_flag.hpp"

namespace ferrule::cli {
namespace {

constexpr int64_t kBatch = 64;
// Each open input holds file descriptors, so those after this many are opened twice.
constexpr size_t kMaxKeptOpen = 64;

/// The `count` best classes. A tie goes to the earlier one, as it does in `eval`.
std::vector<size_t> best_classes(std::span<const float> logits, size_t count) {
  std::vector<size_t> classes(logits.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::sort(classes, {}, [&](size_t label) { return std::pair(-logits[label], label); });
  classes.resize(std::min(count, classes.size()));
  return classes;
}

class Predict : public Command {
 public:
  std::string summary() const override { return "Classify samples with a TinyFoA model"; }

  void declare(Options& options) override {
    options.path("MODEL", model_, "A model that `train --out` saved").required = true;
    options.add(
        {.name = "INPUT",
         .value_name = "PATH",
         .help = "Tables, arrays, images or any data that train reads; a pipe or - is followed",
         .required = true,
         .takes_many = true,
         .store = [this](const std::string& path) {
           if (path.empty()) refuse("INPUT must be a path, not ''");
           paths_.push_back(path);
         }});
    options.integer("--top", top_, "Show the N best labels of each sample");
    declare_reading(options, reading_);
    declare_any_scale(options, any_scale_);
  }

  ExitStatus run(Invocation& invocation) override {
    const auto network = tinyfoa::Network::load(invocation.context(), model_);
    json_ = invocation.json();
    reading_.schema = network.schema();
    reading_.labelled = false;
    reading_.split = data::Split::test;

    // A bad input is refused before the first result.
    std::vector<std::unique_ptr<data::Dataset>> inputs;
    for (const std::string& path : paths_) {
      if (data::is_stream(path)) {
        inputs.emplace_back();
        continue;
      }
      inputs.push_back(open_with_notes(path, reading_));
      check_fits(*inputs.back(), network);
      if (!any_scale_) tinyfoa::check_scale(network, *inputs.back(), tell_note);
      if (inputs.size() > kMaxKeptOpen) inputs.back().reset();
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (data::is_stream(paths_[index])) {
        follow_stream(network, paths_[index], with_notes(reading_), any_scale_,
                      [&](const data::Dataset& sample) { classify(network, sample); });
        continue;
      }
      const auto input =
          inputs[index] ? std::move(inputs[index]) : data::open_dataset(paths_[index], reading_);
      classify(network, *input);
    }
    return ExitStatus::success;
  }

 private:
  static void check_fits(const data::Dataset& input, const tinyfoa::Network& network) {
    if (input.sample_shape() == network.schema().sample_shape) return;
    refuse("{}: its samples have shape {}, but the network's have {}", input.name(),
           input.sample_shape(), network.schema().sample_shape);
  }

  void classify(const tinyfoa::Network& network, const data::Dataset& input) const {
    const std::vector<std::string>& names = network.schema().class_names;
    for (int64_t first = 0; first < input.size(); first += kBatch) {
      std::vector<int64_t> indices(std::min(kBatch, input.size() - first));
      std::iota(indices.begin(), indices.end(), first);
      const Tensor output = network.logits(input.read(network.context(), indices).samples);
      const std::vector<float> logits = output.to_vector();
      const std::vector<float> scores = softmax(output).to_vector();

      for (size_t row = 0; row < indices.size(); ++row) {
        const std::string source = input.describe(indices[row]);
        const auto own_logits = std::span(logits).subspan(row * names.size(), names.size());
        if (!std::ranges::all_of(own_logits, [](float logit) { return std::isfinite(logit); })) {
          refuse("{}: its scores for {} are not finite; the model is damaged", model_, source);
        }
        (json_ ? print_as_json : print_text)(
            source, input.origin(indices[row]).value_or(data::Origin()).group, names,
            std::span(scores).subspan(row * names.size(), names.size()),
            best_classes(own_logits, top_));
      }
    }
    if (std::fflush(stdout) != 0) throw Error("cannot write the results to standard output");
  }

  static void print_text(const std::string& source, const std::string& group,
                         const std::vector<std::string>& names, std::span<const float> scores,
                         const std::vector<size_t>& best) {
    std::string line = as_cell(group.empty() ? source : fmt::format("{} ({})", source, group));
    for (const size_t label : best) {
      line += fmt::format("\t{}\t{:.4f}", as_cell(names[label]), scores[label]);
    }
    fmt::print("{}\n", line);
  }

  static void print_as_json(const std::string& source, const std::string& group,
                            const std::vector<std::string>& names, std::span<const float> scores,
                            const std::vector<size_t>& best) {
    Json::object_t all;
    for (size_t label = 0; label < names.size(); ++label) {
      all.emplace_back(names[label], scores[label]);
    }
    const auto top = map_to_vector(best, [&](size_t label) { return names[label]; });
    Json line{{"source", source},
              {"label", top.front()},
              {"score", scores[best.front()]},
              {"top", top},
              {"scores", all}};
    if (!group.empty()) line["group"] = group;
    print_json(line);
  }

  std::string model_;
  std::vector<std::string> paths_;
  int64_t top_ = 1;
  data::DataOptions reading_;
  bool any_scale_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<Predict>(); }

}  // namespace ferrule::cli
