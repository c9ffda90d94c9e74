#include "reduce/lines.hpp"

#include "runtime/staged_rows.hpp"

namespace ferrule::highway {
namespace {

enum Operand { kInput, kOutput, kOperandCount };

bool has_wide_lines(const FerruleCall& call) {
  const int64_t dim = attrs_of<FerruleDimAttrs>(call).dim;
  const FerruleTensor& input = call.inputs[0];
  return is_wide(input.dtype) &&
         (input.shape[dim] == 1 || (input.strides[dim] == 1 && call.outputs[0].strides[dim] == 1));
}

/// The lines of one call. How they are computed depends on shapes and strides alone.
class Lines {
 public:
  Lines(const FerruleContext& context, const FerruleCall& call)
      : context_(context),
        call_(call),
        dim_(attrs_of<FerruleDimAttrs>(call).dim),
        length_(call.inputs[0].shape[dim_]),
        starts_(std::array{call.inputs, call.outputs}.data(), kOperandCount, kOutput,
                ~(int64_t{1} << dim_)) {}

  /// Whether vectors can run across neighbouring lines.
  bool are_columns() const {
    constexpr int64_t kFewestColumns = 8;
    const IndexSpace::Dim& neighbours = starts_.dims[0];
    return is_wide(call_.inputs[0].dtype) && neighbours.extent >= kFewestColumns &&
           neighbours.strides[kInput] == kWideBytes && neighbours.strides[kOutput] == kWideBytes;
  }

  void run(const LineFunctions& functions) const {
    if (starts_.size == 0 || length_ == 0) return;
    if (are_columns()) {
      run_columns(functions);
    } else if (!has_wide_lines(call_)) {
      run_staged(functions);
    } else if (SharedLine::suits(starts_.size, length_)) {
      run_shared(functions);
    } else {
      run_whole(functions);
    }
  }

 private:
  Line line_at(const BlockCursor& cursor) const {
    return {reinterpret_cast<const float*>(cursor.block(kInput).data),
            reinterpret_cast<float*>(cursor.block(kOutput).data), length_};
  }

  /// Runs `task(cursor, count, worker)` over runs of lines.
  template <class Task>
  void share_lines(const Task& task) const {
    const int64_t grain = divide_up(kCostlyGrain, length_);
    parallel_ranges(context_, starts_.size, grain,
                    [&](int64_t begin, int64_t end, uint32_t worker) {
                      BlockCursor cursor(starts_, {1, 1}, begin);
                      task(cursor, end - begin, worker);
                    });
  }

  void run_whole(const LineFunctions& functions) const {
    // A longer line would push itself out of the cache by prefetching the next.
    constexpr int64_t kLongestPrefetch = 16384;
    share_lines([&](BlockCursor& cursor, int64_t count, uint32_t /*worker*/) {
      for (Line next = line_at(cursor); count > 0; --count) {
        Line line = next;
        cursor.advance();
        next = line_at(cursor);
        if (count > 1 && length_ <= kLongestPrefetch) {
          line.next_input = next.input;
          line.next_output = next.output;
        }
        functions.line(WholeLine(line));
      }
    });
  }

  void run_shared(const LineFunctions& functions) const {
    BlockCursor cursor(starts_, {1, 1}, 0);
    for (int64_t index = 0; index < starts_.size; ++index, cursor.advance()) {
      functions.shared_line(SharedLine(context_, line_at(cursor)));
    }
  }

  void run_columns(const LineFunctions& functions) const {
    // As wide as leaves each thread a group, since memory is fastest in long runs.
    const int64_t extent = starts_.dims[0].extent;
    const int64_t groups = std::max(divide_up(extent, kTileSize),
                                    divide_up(thread_count(context_), starts_.size / extent));
    const BlockShape group{round_up(divide_up(extent, groups), kLineFloats), 1};
    parallel_blocks(context_, starts_, group, divide_up(2 * kCostlyGrain, length_),
                    [&](const BlockCursor& cursor) {
                      const Line first = line_at(cursor);
                      functions.columns({.input = first.input,
                                         .output = first.output,
                                         .input_stride = call_.inputs[0].strides[dim_],
                                         .output_stride = call_.outputs[0].strides[dim_],
                                         .length = length_,
                                         .count = cursor.shape().columns});
                    });
  }

  void run_staged(const LineFunctions& functions) const {
    const StagedRows input(context_, call_.inputs[0], dim_);
    const StagedRows output(context_, call_.outputs[0], dim_);
    share_lines([&](BlockCursor& cursor, int64_t count, uint32_t worker) {
      float* line = static_cast<float*>(call_.workspace) + worker * staging_floats(length_);
      for (; count > 0; --count, cursor.advance()) {
        input.load(cursor.block(kInput).data, line);
        functions.line(WholeLine({line, line, length_}));
        output.store(line, cursor.block(kOutput).data);
      }
    });
  }

  const FerruleContext& context_;
  const FerruleCall& call_;
  int64_t dim_;
  int64_t length_;
  IndexSpace starts_;
};

}  // namespace

bool supports_lines(const FerruleContext& context, const FerruleCall& call,
                    uint64_t& workspace_bytes) {
  if (!has_wide_lines(call) && !Lines(context, call).are_columns()) {
    const int64_t length = call.inputs[0].shape[attrs_of<FerruleDimAttrs>(call).dim];
    workspace_bytes = thread_count(context) * staging_floats(length) * kWideBytes;
  }
  return is_float(call.inputs[0].dtype);
}

FerruleStatus map_lines(const FerruleContext& context, const FerruleCall& call,
                        const LineFunctions& functions) {
  // One short line skips all planning.
  const int64_t length = call.inputs[0].shape[attrs_of<FerruleDimAttrs>(call).dim];
  if (length > 0 && length < kCheapGrain && wide_row_length(call.inputs[0]) == length &&
      wide_row_length(call.outputs[0]) == length) {
    functions.line(
        WholeLine({data_of<float>(call.inputs[0]), data_of<float>(call.outputs[0]), length}));
  } else {
    Lines(context, call).run(functions);
  }
  return FERRULE_OK;
}

}  // namespace ferrule::highway
