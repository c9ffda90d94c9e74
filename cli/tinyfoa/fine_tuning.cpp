#include "tinyfoa/fine_tuning.hpp"

#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {

void print_fine_tuning(const tinyfoa::FineTuning& result, bool is_tested) {
  const auto print = [](std::string_view what, const tinyfoa::AccuracyChange& change) {
    fmt::print("{}: {:.2f}% before, {:.2f}% after\n", what, 100 * change.before,
               100 * change.after);
  };
  print(is_tested ? "test accuracy" : "training accuracy", result.new_data);
  if (result.earlier_data) {
    print("accuracy on draws from the earlier classes' statistics", *result.earlier_data);
  }
}

void add_fine_tuning(Json& line, const tinyfoa::FineTuning& result) {
  line["accuracy_before"] = result.new_data.before;
  line["accuracy_after"] = result.new_data.after;
  if (!result.earlier_data) return;
  line["earlier_accuracy_before"] = result.earlier_data->before;
  line["earlier_accuracy_after"] = result.earlier_data->after;
}

}  // namespace ferrule::cli
