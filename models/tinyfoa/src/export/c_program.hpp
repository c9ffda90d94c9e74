#pragma once

#include <fmt/core.h>

#include <set>

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// A piece of C from the folder c/, and about how many bytes it compiles to on a Cortex-M4.
struct CPart {
  std::string_view text;
  size_t code_bytes;
};

/// The sections of an exported source as they grow, and the memory that a 32-bit device needs for
/// them. Each declaration returns its name.
class CProgram {
 public:
  /// Includes a part, unless it is there already.
  void use(const CPart& part);

  std::string floats(const std::string& name, const Tensor& values);
  /// With `pads_rows`, each row starts a new word.
  std::string bits(const std::string& name, const Tensor& values, bool pads_rows);
  /// `declaration` is all that comes before the `=`.
  void list(const std::string& declaration, const std::vector<std::string>& items, size_t bytes);
  /// A static array of floats or words.
  std::string buffer(std::string_view type, const std::string& name, int64_t count);

  /// Adds a statement to the function that predicts.
  template <class... Arguments>
  void step(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    steps += "  " + fmt::format(format, arguments...) + "\n";
    code_bytes += kStepBytes;
  }

  std::string functions;
  std::string constants;
  std::string buffers;
  std::string steps;
  size_t code_bytes = 0;
  size_t constant_bytes = 0;
  size_t buffer_bytes = 0;

 private:
  static constexpr size_t kStepBytes = 24;

  std::set<const char*> used_;
};

/// Adds the steps from a raw `sample` to the first layer's input, and returns that one's buffer.
std::string add_input_steps(CProgram& program, const detail::Model& model);
/// Adds the steps from there to the result.
void add_layer_steps(CProgram& program, const detail::Model& model, const std::string& input);

/// The columns that a sample has a reading for.
std::vector<data::Column> sample_columns(const Schema& schema);

}  // namespace ferrule::tinyfoa
