#include "tinyfoa/fine_tuning.hpp"

#include <set>

#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {

void check_absent_classes(const tinyfoa::Network& original, const data::Dataset& training,
                          bool replaces_original) {
  const Context& context = original.context();
  if (!context.holds_values()) return;
  const std::vector<std::string>& names = original.schema().class_names;
  std::set<std::string> absent(names.begin(), names.end());
  for (const data::Batch& sample : data::Batches(context, training, {.size = 1})) {
    absent.erase(training.schema().class_names.at(sample.labels.to_vector<int32_t>()[0]));
    if (absent.empty()) return;
  }
  const std::string cause =
      fmt::format("{}: it has no samples of {}, which fine-tuning may forget", training.name(),
                  quoted_list({absent.begin(), absent.end()}));
  if (replaces_original)
    refuse("{}; add some, or keep the original by giving another --out", cause);
  tell("note: {}\n", printable(cause));
}

}  // namespace ferrule::cli
