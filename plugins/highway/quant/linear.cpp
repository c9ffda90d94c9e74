// Blocking and threading for linear with a weight of a GGUF block type. A column of the result
// belongs to a row of the weight.
#include "quant/kernels.hpp"
#include "quant/quant.hpp"

namespace ferrule::highway::quant {
namespace {

/// The most rows of x that are held in 8 bits at once, which bounds the workspace.
constexpr int64_t kBatchRows = 128;
/// From this many rows on, several tiles share each chunk of activations while it is in the cache.
constexpr int64_t kManyRows = 16;
constexpr int64_t kSharingTiles = 4;
/// Multiplications that are worth handing to another thread.
constexpr int64_t kGrainWork = int64_t{256} * 1024;
/// A stream runs on into a thread's next task, so tasks can be short, and the threads end together.
constexpr int64_t kStreamTaskBytes = int64_t{64} * 1024;

/// With few rows of x, the time goes to reading the weight. Memory serves several long streams far
/// faster than one, so each lane walks through its own run of the weight's rows. But unless the
/// rows are short, Zen 4 is a third faster if the lanes take adjacent ones and prefetch the next
/// strip.
bool prefers_one_stream([[maybe_unused]] int64_t row_bytes) {
#ifdef __x86_64__
  return row_bytes >= 1024 && __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

/// The workspace holds activations [chunks, rows], then each thread's totals.
struct Workspace {
  Workspace(const FerruleContext& context, const FerruleTensor& x) {
    const int64_t rows = std::min(x.shape[0], kBatchRows);
    const int64_t chunks = rows * divide_up(x.shape[1], kChunk);
    activation_bytes = round_up(chunks * int64_t{sizeof(Chunk)}, FERRULE_WORKSPACE_ALIGNMENT);
    totals_per_thread = rows * kSharingTiles * kTileStrips * kMaxLanes;
    bytes = activation_bytes + thread_count(context) * totals_per_thread * int64_t{sizeof(float)};
  }

  int64_t activation_bytes;
  int64_t totals_per_thread;
  int64_t bytes;
};

/// The product of up to kBatchRows rows of x with the whole weight.
class Batch {
 public:
  Batch(const FerruleContext& context, const FerruleCall& call, Range rows)
      : context_(context),
        x_(call.inputs[0]),
        weight_(call.inputs[1]),
        bias_(call.input_count > 2 ? &call.inputs[2] : nullptr),
        result_(call.outputs[0]),
        rows_(rows),
        format_(kernels_for(context).format(weight_.dtype)),
        expand_(expander_for(weight_.dtype)),
        lanes_(kernels_for(context).lanes),
        tile_columns_(kTileStrips * lanes_),
        pass_columns_(tile_columns_ * (rows.count >= kManyRows ? kSharingTiles : 1)),
        depth_(x_.shape[1]),
        block_elements_(ferrule_block_elements(weight_.dtype)),
        block_bytes_(ferrule_block_bytes(weight_.dtype)),
        row_bytes_(weight_.strides[0] * block_bytes_),
        activations_(static_cast<Chunk*>(call.workspace)) {}

  void run() const {
    parallel_ranges(context_, rows_.count, divide_up(kGrainWork / 16, depth_ + 1),
                    [&](int64_t begin, int64_t end) {
                      for (int64_t row = begin; row < end; ++row) quantize_row(row);
                    });
    const Workspace workspace(context_, x_);
    auto* all_totals = reinterpret_cast<float*>(reinterpret_cast<char*>(activations_) +
                                                workspace.activation_bytes);
    const bool has_gemv =
        rows_.count <= kGemvRows && weight_.strides[1] == 1 && format_.gemv[0] != nullptr;
    const int64_t strips = has_gemv ? gemv_strips() : 0;
    const int64_t task_strips = divide_up(kStreamTaskBytes, lanes_ * row_bytes_ + 1);
    const int64_t gemv_tasks = divide_up(strips, task_strips);

    const Range rest = Range{0, weight_.shape[0]}.from(strips * lanes_, weight_.shape[0]);
    const int64_t grain = round_up(divide_up(kGrainWork, rows_.count * depth_ + 1), pass_columns_);
    const int64_t length = std::max(range_length(context_, rest.count, grain), grain);
    const int64_t tasks = gemv_tasks + divide_up(rest.count, length);
    parallel_for(context_, tasks, [&](int64_t task, uint32_t worker) {
      float* totals = all_totals + worker * workspace.totals_per_thread;
      if (task < gemv_tasks) {
        return run_gemv(Range{0, strips}.from(task * task_strips, task_strips), strips, totals);
      }
      const Range columns = rest.from(rest.begin + (task - gemv_tasks) * length, length);
      for (int64_t first = columns.begin; first < columns.end(); first += pass_columns_) {
        run_pass(columns.from(first, pass_columns_), totals);
      }
    });
  }

 private:
  Chunk* activations_at(int64_t k, int64_t row) const {
    return activations_ + k / kChunk * rows_.count + row;
  }

  const char* weight_row(int64_t column) const {
    return data_of<char>(weight_) + column * row_bytes_;
  }

  void quantize_row(int64_t row) const {
    std::array<float, kChunk> gathered;
    const int64_t stride = x_.strides[1];
    for (int64_t k = 0; k < depth_; k += kChunk) {
      const int64_t count = std::min(kChunk, depth_ - k);
      const float* values = data_of<float>(x_) + (rows_.begin + row) * x_.strides[0] + k * stride;
      // An Expanded is one block of a whole chunk, however few elements are left.
      const bool pads = expand_ != nullptr && count < kChunk;
      if (stride != 1 || pads) {
        for (int64_t i = 0; i < count; ++i) gathered[i] = values[i * stride];
        std::fill(gathered.begin() + count, gathered.end(), 0.0F);
        values = gathered.data();
      }
      format_.quantize(values, expand_ != nullptr ? 1 : count / block_elements_,
                       *activations_at(k, row));
    }
  }

  /// How many whole strips of the first columns go to gemv.
  int64_t gemv_strips() const {
    const int64_t strips = weight_.shape[0] / lanes_;
    // Streams a round number of bytes apart would compete for the same sets of the cache.
    const bool collide = !prefers_one_stream(row_bytes_) && strips * row_bytes_ % 1024 == 0;
    return strips > 1 && collide ? strips - 1 : strips;
  }

  void run_gemv(Range strips, int64_t all_strips, float* totals) const {
    const bool adjacent = prefers_one_stream(row_bytes_);
    const int64_t spacing = adjacent ? 1 : all_strips;
    const int64_t lookahead = adjacent ? lanes_ * row_bytes_ : kNearBytes;
    const int64_t blocks = depth_ / block_elements_;
    for (int64_t strip = strips.begin; strip < strips.end(); ++strip) {
      const int64_t first = adjacent ? strip * lanes_ : strip;
      format_.gemv[rows_.count - 1]({weight_row(first), spacing * row_bytes_, blocks}, lookahead,
                                    activations_, totals);
      for (int64_t row = 0; row < rows_.count; ++row) {
        store(totals + row * lanes_, row, {first, lanes_}, spacing);
      }
    }
  }

  /// Computes up to pass_columns_ columns, in totals [tiles, rows, tile_columns_].
  void run_pass(Range columns, float* totals) const {
    std::fill_n(totals, rows_.count * pass_columns_, 0.0F);
    add_tiles(columns, totals);
    for (int64_t done = 0; done < columns.count; done += tile_columns_) {
      for (int64_t row = 0; row < rows_.count; ++row) {
        store(totals + done * rows_.count + row * tile_columns_, row,
              columns.from(columns.begin + done, tile_columns_), 1);
      }
    }
  }

  void unpack(const BlockRows& source, uintptr_t upcoming, Panel& panel) const {
    if (expand_ != nullptr) {
      expand_rows(format_, lanes_, source, expand_, block_elements_, upcoming, panel);
    } else {
      unpack_rows(format_, lanes_, source, upcoming, panel);
    }
  }

  void add_tiles(Range columns, float* totals) const {
    std::array<Panel, kTileStrips> panels;
    const int64_t block_stride = weight_.strides[1] * block_bytes_;
    // This pass jumps between rows, but it fetches the next pass's rows in the order of memory.
    uintptr_t upcoming =
        reinterpret_cast<uintptr_t>(weight_row(columns.begin)) + pass_columns_ * row_bytes_;
    for (int64_t k = 0; k < depth_; k += kChunk) {
      const int64_t count = std::min(kChunk, depth_ - k);
      const int64_t blocks = count / block_elements_;
      const int64_t offset = k / block_elements_ * block_stride;
      for (int64_t done = 0; done < columns.count; done += tile_columns_) {
        for (int64_t strip = 0; strip < kTileStrips; ++strip) {
          const Range part = columns.from(columns.begin + done + strip * lanes_, lanes_);
          const char* data = part.count > 0 ? weight_row(part.begin) + offset : nullptr;
          unpack({data, part.count, row_bytes_, blocks, block_stride, block_bytes_}, upcoming,
                 panels[strip]);
          upcoming += lanes_ * blocks * block_bytes_;
        }
        format_.microkernel({panels.data(), activations_at(k, 0), rows_.count, blocks,
                             totals + done * rows_.count});
      }
    }
  }

  /// Writes one row's results, whose columns are `spacing` apart.
  void store(float* totals, int64_t row, Range columns, int64_t spacing) const {
    if (bias_ != nullptr) {
      const float* bias = data_of<float>(*bias_) + columns.begin * bias_->strides[0];
      for (int64_t i = 0; i < columns.count; ++i)
        totals[i] += bias[i * spacing * bias_->strides[0]];
    }
    float* to = data_of<float>(result_) + (rows_.begin + row) * result_.strides[0] +
                columns.begin * result_.strides[1];
    const int64_t stride = spacing * result_.strides[1];
    if (stride == 1) {
      std::copy_n(totals, columns.count, to);
    } else {
      for (int64_t i = 0; i < columns.count; ++i) to[i * stride] = totals[i];
    }
  }

  const FerruleContext& context_;
  const FerruleTensor& x_;
  const FerruleTensor& weight_;
  const FerruleTensor* bias_;
  const FerruleTensor& result_;
  Range rows_;
  const Format& format_;
  Expander expand_;
  int64_t lanes_;
  int64_t tile_columns_;
  int64_t pass_columns_;
  int64_t depth_;
  int64_t block_elements_;
  int64_t block_bytes_;
  int64_t row_bytes_;
  Chunk* activations_;
};

}  // namespace

bool supports_linear(const FerruleContext& context, const FerruleCall& call,
                     uint64_t& workspace_bytes) {
  if (call.inputs[0].dtype != FERRULE_F32 || call.outputs[0].dtype != FERRULE_F32) return false;
  if (call.input_count > 2 && call.inputs[2].dtype != FERRULE_F32) return false;
  if (call.inputs[1].layout != 0) return false;
  workspace_bytes = Workspace(context, call.inputs[0]).bytes;
  return true;
}

FerruleStatus run_linear(const FerruleContext& context, const FerruleCall& call) {
  if (call.outputs[0].shape[1] == 0) return FERRULE_OK;
  const Range rows{0, call.outputs[0].shape[0]};
  for (int64_t first = 0; first < rows.count; first += kBatchRows) {
    Batch(context, call, rows.from(first, kBatchRows)).run();
  }
  return FERRULE_OK;
}

}  // namespace ferrule::highway::quant
