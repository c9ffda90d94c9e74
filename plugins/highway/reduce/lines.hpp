// The driver of ops that need a whole line of a tensor at once, such as softmax.
#pragma once

#include <numeric>

#include "runtime/tiles.hpp"

namespace ferrule::highway {

/// Contiguous values. `output` may be `input`.
struct Line {
  const float* input;
  float* output;
  int64_t length;
  /// The line that comes next, to prefetch, or this one.
  const float* next_input = input;
  float* next_output = output;
};

/// Lines that lie side by side, so that their first elements are contiguous. Strides count floats.
struct Columns {
  const float* input;
  float* output;
  int64_t input_stride;
  int64_t output_stride;
  int64_t length;
  int64_t count;  ///< At most kTileSize.
};

/// A line that the threads share, in parts that depend on its length alone.
class SharedLine {
 public:
  /// Whether lines are so few and so long that a thread for each would leave threads idle.
  static bool suits(int64_t line_count, int64_t length) {
    constexpr int64_t kFewLines = 8;
    return line_count < kFewLines && length >= 2 * kCheapGrain;
  }

  SharedLine(const FerruleContext& context, const Line& line)
      : context_(context),
        line_(line),
        part_length_(round_up(divide_up(line.length, kMaxParts), kCostlyGrain)),
        part_count_(divide_up(line.length, part_length_)) {}

  /// Calls `function(part)` for each part.
  template <class Function>
  void for_each(const Function& function) const {
    parallel_for(context_, part_count_,
                 [&](int64_t index, uint32_t /*worker*/) { function(part(index)); });
  }

  /// Combines the parts' results in order.
  template <class Function, class Combine>
  auto fold(const Function& function, const Combine& combine) const {
    decltype(function(line_)) results[kMaxParts];
    parallel_for(context_, part_count_, [&](int64_t index, uint32_t /*worker*/) {
      results[index] = function(part(index));
    });
    return std::accumulate(results + 1, results + part_count_, results[0], combine);
  }

 private:
  static constexpr int64_t kMaxParts = 32;

  Line part(int64_t index) const {
    const int64_t begin = index * part_length_;
    return {line_.input + begin, line_.output + begin,
            std::min(part_length_, line_.length - begin)};
  }

  const FerruleContext& context_;
  const Line& line_;
  int64_t part_length_;
  int64_t part_count_;
};

/// The same interface for a line that one thread takes.
class WholeLine {
 public:
  explicit WholeLine(const Line& line) : line_(line) {}

  template <class Function>
  void for_each(const Function& function) const {
    function(line_);
  }

  template <class Function, class Combine>
  auto fold(const Function& function, const Combine& /*combine*/) const {
    return function(line_);
  }

 private:
  const Line& line_;
};

/// One op, for each way in which its lines may lie.
struct LineFunctions {
  void (*line)(const WholeLine& line);
  void (*shared_line)(const SharedLine& line);
  void (*columns)(const Columns& columns);
};

/// Kernel::supports for an op on floats with one input, one output and FerruleDimAttrs.
bool supports_lines(const FerruleContext& context, const FerruleCall& call,
                    uint64_t& workspace_bytes);
FerruleStatus map_lines(const FerruleContext& context, const FerruleCall& call,
                        const LineFunctions& functions);

}  // namespace ferrule::highway
