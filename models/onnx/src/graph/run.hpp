#pragma once

#include <limits>

#include "graph/program.hpp"
#include "operators/call.hpp"

namespace ferrule::onnx {

/// One pass through a program, with the values that are alive.
class Run {
 public:
  explicit Run(const Program& program,
               int64_t most_table_entries = std::numeric_limits<int32_t>::max());

  const Program& program() const { return program_; }
  /// False on the void backend and while a layer is built. Only the host's values are real then.
  bool has_values() const { return has_values_; }
  int64_t most_table_entries() const { return most_table_entries_; }

  Value& at(Slot slot) { return values_[slot]; }
  Values run(const Block& block, Values inputs);
  /// The step's outputs, without storing them.
  Values compute(const Step& step);

 private:
  const Context& place_of(const Step& step) const;

  const Program& program_;
  Values values_;
  bool has_values_;
  int64_t most_table_entries_;
};

}  // namespace ferrule::onnx
