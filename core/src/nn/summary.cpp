#include "base/quoting.hpp"
#include "base/text.hpp"
#include "nn/internal.hpp"

namespace ferrule::nn {
namespace {

/// The batch may have any size, so it is written as N.
std::string describe(const std::optional<Shape>& shape) {
  if (!shape) return "-";
  if (shape->empty()) return "[]";
  std::string text = "[N";
  for (size_t dim = 1; dim < shape->size(); ++dim) text += fmt::format(", {}", (*shape)[dim]);
  return text + "]";
}

int64_t trainable_elements(const Parameter& parameter) {
  int64_t count = 0;
  for (const Block& block : parameter.trainable_blocks()) {
    Shape extents = block.stop;
    for (size_t dim = 0; dim < extents.size(); ++dim) extents[dim] -= block.start[dim];
    count += extents.element_count();
  }
  return count;
}

std::string totals(const std::vector<NamedParameter>& all) {
  std::vector<Parameter> counted;
  int64_t parameters = 0;
  int64_t trainable = 0;
  int64_t buffers = 0;
  size_t bytes = 0;
  for (const auto& [path, found] : all) {
    if (std::ranges::find(counted, found) != counted.end()) continue;
    counted.push_back(found);
    (found.is_buffer() ? buffers : parameters) += found.value().element_count();
    trainable += trainable_elements(found);
    bytes += found.value().byte_size();
  }
  return fmt::format("{} parameters ({} trainable), {} buffer values, {} bytes\n", parameters,
                     trainable, buffers, bytes);
}

}  // namespace

std::string Layer::summary() const {
  const std::string last_line = totals(named_parameters());
  std::vector<std::vector<std::string>> rows{{"path", "kind", "output", "parameters"}};
  for (const auto& [path, layer] : descendants()) {
    rows.push_back({path.empty() ? "(all)" : printable(path), printable(layer.module().kind()),
                    describe(*layer.output_shape_), std::to_string(layer.parameter_count())});
  }
  return join(align_columns(rows, 3), "\n") + "\n" + last_line;
}

}  // namespace ferrule::nn
