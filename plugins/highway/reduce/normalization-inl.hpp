// layer_norm and rms_norm. A row comes from memory once, and later passes find it in the cache.
#include <hwy/cache_control.h>

#include <cmath>
#include <functional>

#include "reduce/folds-inl.hpp"
#include "reduce/lines.hpp"
#include "runtime/staged_rows.hpp"
#include "runtime/streaming.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::normalization {
namespace {

struct Norm {
  int64_t length;
  double eps;
  /// Either may be null.
  const float* weight;
  const float* bias;
  bool streams;
};

struct SquareFold {
  static HWY_INLINE Floats take(Floats total, Floats x) { return hn::MulAdd(x, x, total); }
};

/// The sum of what `Fold` makes of each element's distance from `center`.
template <class Fold>
double sum_about(const Line& line, float center) {
  const float* row = line.input;
  const int64_t length = line.length;
  const Floats origin = splat(center);
  double total = 0;
  for (int64_t start = 0; start < length; start += kSumBlock) {
    const int64_t end = std::min(length, start + kSumBlock);
    Floats even = hn::Zero(kTag);
    Floats odd = even;
    int64_t i = start;
    for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
      even = Fold::take(even, hn::LoadU(kTag, row + i) - origin);
      odd = Fold::take(odd, hn::LoadU(kTag, row + i + kLanes) - origin);
    }
    for_each_vector(end - i, [&](auto at) FERRULE_SIMD_LAMBDA {
      even = Fold::take(even, at.load_or(row + i, center) - origin);
    });
    total += hn::GetLane(hn::SumOfLanes(kTag, even + odd));
  }
  return total;
}

/// For the rare row whose squares leave the range of f32.
void normalize_in_double(const float* x, float* y, const Norm& norm, bool centered) {
  const auto count = static_cast<double>(norm.length);
  double mean = 0;
  for (int64_t i = 0; centered && i < norm.length; ++i) mean += x[i];
  mean /= count;
  double squares = 0;
  for (int64_t i = 0; i < norm.length; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double factor = 1 / std::sqrt(squares / count + norm.eps);
  for (int64_t i = 0; i < norm.length; ++i) {
    const double value = (x[i] - mean) * factor * (norm.weight != nullptr ? norm.weight[i] : 1);
    y[i] = static_cast<float>(norm.bias != nullptr ? value + norm.bias[i] : value);
  }
}

/// y = (x - mean - rest_of_mean) * factor, before the weight and the bias.
struct Standardizer {
  float mean;
  float rest_of_mean;
  float factor;
};

/// `line` starts at element `first` of its row.
template <bool kCentered>
void write_normalized(const Line line, int64_t first, const Norm& norm, const Standardizer how) {
  const float* weight = norm.weight != nullptr ? norm.weight + first : nullptr;
  const float* bias = norm.bias != nullptr ? norm.bias + first : nullptr;
  const auto body = [&](auto at) FERRULE_SIMD_LAMBDA {
    // Reading the next row while this one is written keeps memory busy in both directions.
    __builtin_prefetch(line.next_input + at.index);
    Floats value = at.load(line.input);
    if constexpr (kCentered) value = value - splat(how.mean) - splat(how.rest_of_mean);
    value = value * splat(how.factor);
    if (weight != nullptr) value = value * at.load(weight);
    if (kCentered && bias != nullptr) value = value + at.load(bias);
    at.store(value, line.output);
  };
  int64_t done = 0;
  if (norm.streams) {
    const WholeLines lines(line.output, line.length);
    for_each_vector(lines.begin, body);
    stream_vectors(lines.begin, lines.end, body);
    done = lines.end;
  }
  for_each_vector(done, line.length, body);
}

/// `parts` is the row as a WholeLine or a SharedLine.
template <bool kCentered, class Parts>
void normalize(const Line& row, const Parts& parts, const Norm& norm) {
  constexpr double kLeastSafeVariance = 0x1p-100;
  const auto mean_about = [&](double (*sum)(const Line&, float), float center) {
    return parts.fold([=](const Line& part) { return sum(part, center); }, std::plus()) /
           static_cast<double>(norm.length);
  };
  float mean = 0;
  double rest_of_mean = 0;
  if constexpr (kCentered) {
    mean = static_cast<float>(mean_about(sum_about<SumFold<float>>, 0));
    // What the first sum lost matters when a row is nearly constant.
    rest_of_mean = mean_about(sum_about<SumFold<float>>, mean);
  }
  const double variance =
      mean_about(sum_about<SquareFold>, mean) - rest_of_mean * rest_of_mean + norm.eps;
  if (!std::isfinite(variance) || variance < kLeastSafeVariance) {
    normalize_in_double(row.input, row.output, norm, kCentered);
    return;
  }
  const Standardizer how{mean, static_cast<float>(rest_of_mean),
                         static_cast<float>(1 / std::sqrt(variance))};
  parts.for_each([&](const Line& part) {
    write_normalized<kCentered>(part, part.input - row.input, norm, how);
    if (norm.streams && std::is_same_v<Parts, SharedLine>) hwy::FlushStream();
  });
}

/// The workspace holds a row for the weight, one for the bias, and one for each worker.
constexpr int64_t kAffineRows = 2;

bool supports_norm(const FerruleContext& context, const FerruleCall& call,
                   uint64_t& workspace_bytes) {
  const StagedRows output(context, call.outputs[0]);
  bool is_staged = !output.is_wide();
  for (uint32_t i = 0; i < call.input_count; ++i) {
    is_staged = is_staged || !StagedRows(context, call.inputs[i]).is_wide();
  }
  if (is_staged) {
    workspace_bytes =
        (kAffineRows + thread_count(context)) * staging_floats(output.length()) * kWideBytes;
  }
  return is_float(output.dtype());
}

template <bool kCentered>
FerruleStatus run_norm(const FerruleContext& context, const FerruleCall& call) {
  enum Operand { kInput, kOutput, kOperandCount };
  const StagedRows input(context, call.inputs[0]);
  const StagedRows output(context, call.outputs[0]);
  const FerruleTensor* operands[] = {call.inputs, call.outputs};
  const IndexSpace rows(operands, kOperandCount, kOutput,
                        ~(int64_t{1} << (call.inputs[0].rank - 1)));
  const int64_t length = input.length();
  if (rows.size == 0 || length == 0) return FERRULE_OK;

  const auto staging = [&](int64_t index) -> float* {
    if (call.workspace_bytes == 0) return nullptr;
    return static_cast<float*>(call.workspace) + index * staging_floats(length);
  };
  const auto affine = [&](uint32_t index) -> const float* {
    if (index >= call.input_count) return nullptr;
    const FerruleTensor& tensor = call.inputs[index];
    return StagedRows(context, tensor).read(data_of<char>(tensor), staging(index - 1));
  };
  const Norm norm{.length = length,
                  .eps = static_cast<float>(attrs_of<FerruleNormAttrs>(call).eps),
                  .weight = affine(1),
                  .bias = affine(2),
                  .streams = length >= kShortestStream && should_stream(call)};

  if (input.is_wide() && output.is_wide() && SharedLine::suits(rows.size, length)) {
    BlockCursor cursor(rows, {1, 1}, 0);
    for (int64_t left = rows.size; left > 0; --left, cursor.advance()) {
      const Line row{input.read(cursor.block(kInput).data, nullptr),
                     output.destination(cursor.block(kOutput).data, nullptr), length};
      normalize<kCentered>(row, SharedLine(context, row), norm);
    }
    return FERRULE_OK;
  }

  const int64_t grain = divide_up(kCheapGrain / 2, length);
  parallel_ranges(context, rows.size, grain, [&](int64_t begin, int64_t end, uint32_t worker) {
    float* line = staging(kAffineRows + worker);
    BlockCursor cursor(rows, {1, 1}, begin);
    for (int64_t left = end - begin; left > 0; --left) {
      const float* x = input.read(cursor.block(kInput).data, line);
      char* to = cursor.block(kOutput).data;
      cursor.advance();
      const float* upcoming = input.is_wide() ? input.read(cursor.block(kInput).data, line) : x;
      const Line row{x, output.destination(to, line), length, upcoming};
      normalize<kCentered>(row, WholeLine(row), norm);
      output.commit(line, to);
    }
    if (norm.streams) hwy::FlushStream();
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_LAYER_NORM] = {supports_norm, run_norm<true>};
  kernels[FERRULE_OP_RMS_NORM] = {supports_norm, run_norm<false>};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::normalization
HWY_AFTER_NAMESPACE();
