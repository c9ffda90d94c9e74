#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/program.hpp"

namespace ferrule::onnx {

/// Collects all that a model needs and Ferrule lacks, so that one message can list it.
class Support {
 public:
  /// Whether the step can run. One that no version of its operator allows is an error.
  bool check_step(const std::string& op, const Step& step);
  bool check_type(int64_t type, std::string_view place);
  /// For a value whose dtype the file states.
  void note_type(Slot slot, int64_t type) { types_[slot] = type; }
  void check_interface(const Graph& graph);
  bool add(std::string problem);

  std::vector<std::string> problems() const { return {problems_.begin(), problems_.end()}; }

 private:
  bool check_attributes(const Step& step);
  bool check_disputed(const Step& step);

  std::set<std::string> problems_;
  std::unordered_map<Slot, int64_t> types_;
};

}  // namespace ferrule::onnx
