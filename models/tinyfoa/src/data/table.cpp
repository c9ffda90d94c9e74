#include "data/table.hpp"

#include <charconv>
#include <fstream>
#include <map>
#include <sstream>

#include "data/spool.hpp"

namespace ferrule::tinyfoa {

// Reads clean tables only: commas, a header, and labels in the last column.
std::unique_ptr<Dataset> read_table(const std::string& path, const DataOptions& options) {
  std::ifstream file(path);
  std::vector<std::string> cells;
  const auto next = [&] {
    std::string line;
    if (!std::getline(file, line)) return false;
    std::istringstream stream(line);
    cells.clear();
    for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
    return true;
  };
  if (!next() || cells.size() < 2) throw InputError(path + ": it is not a table");
  const size_t width = cells.size() - 1;
  auto spool = std::make_unique<Spool>(path,
                                       Schema{.sample_shape = {static_cast<int64_t>(width)},
                                              .feature_names = {cells.begin(), cells.end() - 1},
                                              .label_name = cells.back()},
                                       DType::f32, options.scratch);
  std::map<std::string, int32_t> classes;
  std::vector<float> row(width);
  for (int64_t line = 2; next(); ++line) {
    const std::string place = path + ": line " + std::to_string(line);
    if (cells.size() != width + 1) throw InputError(place + " differs from the header in length");
    for (size_t column = 0; column < width; ++column) {
      const char* end = cells[column].data() + cells[column].size();
      const auto parsed = std::from_chars(cells[column].data(), end, row[column]);
      if (parsed.ec != std::errc{} || parsed.ptr != end) {
        throw InputError(place + ": '" + cells[column] + "' is not a number");
      }
    }
    const int32_t label = classes.try_emplace(cells.back(), classes.size()).first->second;
    spool->append(std::as_bytes(std::span(row)), {&label, 1});
  }
  std::vector<std::string> names;
  std::vector<int32_t> meaning(classes.size());
  for (const auto& [name, label] : classes) {
    meaning[label] = static_cast<int32_t>(names.size());
    names.push_back(name);
  }
  spool->set_classes(names, meaning);
  return spool;
}

}  // namespace ferrule::tinyfoa
