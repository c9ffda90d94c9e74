// linear of many f32 rows and a weight of bits. The lanes are rows of x. A table holds the sums of
// a few neighbouring inputs with every choice of signs, so that one addition of the entry that the
// weight's bits choose stands for that many multiply-adds.
#include <bit>

#include "bits/task-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

class LookupTableProduct {
 public:
  /// An entry is one cache line.
  static constexpr int64_t kStripRows = 16;
  static constexpr int64_t kTaskColumns = 1024;
  static constexpr int64_t kColumnStep = 64;

  /// Whether enough lanes and enough uses of each table repay making it.
  static bool suits(const FerruleTensor& y) {
    return y.shape[0] >= kStripRows / 2 && y.shape[1] >= kColumnStep;
  }

  static int64_t scratch_bytes(const FerruleTensor& weight) {
    const int64_t entries = kTables * kEntries + std::min(weight.shape[0], kTaskColumns);
    return entries * kStripRows * int64_t{sizeof(float)};
  }

  static void multiply(const BitTask& task) {
    const FerruleTensor& x = task.call.inputs[0];
    const FerruleTensor& weight = task.call.inputs[1];
    auto* tables = static_cast<float*>(task.scratch);
    float* sums = tables + kTables * kEntries * kStripRows;  // [columns, kStripRows]
    const Range depth = {0, x.shape[1]};
    for (int64_t row = task.rows.begin; row < task.rows.end(); row += kStripRows) {
      const Range rows = task.rows.from(row, kStripRows);
      std::fill_n(sums, task.columns.count * kStripRows, 0.0F);
      const auto* words = data_of<const uint64_t>(weight) + task.columns.begin * weight.strides[0];
      for (int64_t first = 0; first < depth.count; first += kWordBits, ++words) {
        const Range inputs = depth.from(first, kWordBits);
        make_tables(task, rows, inputs, tables);
        if (inputs.count <= kWordBits / 4) {
          add_entries<kTables / 4>(tables, words, weight.strides[0], task.columns.count, sums);
        } else {
          add_entries<kTables>(tables, words, weight.strides[0], task.columns.count, sums);
        }
      }
      store_strip(task, rows, sums);
    }
  }

 private:
  static constexpr int64_t kWordBits = 64;
  static constexpr int kGroupBits = 4;
  static constexpr int64_t kEntries = 1 << kGroupBits;
  static constexpr int64_t kTables = kWordBits / kGroupBits;
  static constexpr int64_t kVectors = kStripRows / kLanes;

  static void make_tables(const BitTask& task, Range rows, Range inputs, float* tables) {
    const FerruleTensor& x = task.call.inputs[0];
    HWY_ALIGN float values[kWordBits][kStripRows] = {};
    task.kernels.transpose(data_of<float>(x) + rows.begin * x.strides[0] + inputs.begin,
                           x.strides[0], rows.count, inputs.count, values[0], kStripRows);
    for (int64_t group = 0; group < kTables; ++group) {
      for (int64_t lane = 0; lane < kStripRows; lane += kLanes) {
        Floats entries[kEntries];
        entries[0] = splat(0.0F);
        FERRULE_UNROLLED for (int bit = 0; bit < kGroupBits; ++bit) {
          const Floats value = hn::Load(FloatTag(), values[group * kGroupBits + bit] + lane);
          FERRULE_UNROLLED for (int entry = 0; entry < 1 << bit; ++entry) {
            entries[entry + (1 << bit)] = entries[entry] + value;
            entries[entry] = entries[entry] - value;
          }
        }
        FERRULE_UNROLLED for (int64_t entry = 0; entry < kEntries; ++entry) {
          hn::Store(entries[entry], FloatTag(),
                    tables + (group * kEntries + entry) * kStripRows + lane);
        }
      }
    }
  }

  template <int64_t kCount>
  static HWY_NOINLINE void add_entries(const float* tables, const uint64_t* words, int64_t stride,
                                       int64_t columns, float* sums) {
    constexpr int kEntryShift = 6;
    static_assert(kStripRows * sizeof(float) == 1 << kEntryShift);
    for (; columns > 0; --columns, words += stride, sums += kStripRows) {
      const uint64_t word = *words;
      // Two chains of additions, which overlap.
      Floats chains[2][kVectors];
      FERRULE_UNROLLED for (int group = 0; group < kCount; ++group) {
        const uint64_t offset =
            std::rotr(word, group * kGroupBits - kEntryShift) & (kEntries - 1) << kEntryShift;
        const auto* entry = reinterpret_cast<const float*>(
            reinterpret_cast<const char*>(tables + group * kEntries * kStripRows) + offset);
        FERRULE_UNROLLED for (int64_t part = 0; part < kVectors; ++part) {
          const Floats term = hn::Load(FloatTag(), entry + part * kLanes);
          chains[group % 2][part] = group < 2 ? term : chains[group % 2][part] + term;
          optimization_barrier(chains[group % 2][part]);
        }
      }
      FERRULE_UNROLLED for (int64_t part = 0; part < kVectors; ++part) {
        float* sum = sums + part * kLanes;
        hn::Store(chains[0][part] + chains[1][part] + hn::Load(FloatTag(), sum), FloatTag(), sum);
      }
    }
  }

  static void store_strip(const BitTask& task, Range rows, const float* sums) {
    constexpr int64_t kPieceColumns = 128;
    HWY_ALIGN float piece[kStripRows][kPieceColumns];
    for (int64_t done = 0; done < task.columns.count; done += kPieceColumns) {
      const Range columns = task.columns.from(task.columns.begin + done, kPieceColumns);
      task.kernels.transpose(sums + done * kStripRows, kStripRows, columns.count, kStripRows,
                             piece[0], kPieceColumns);
      for (int64_t row = 0; row < rows.count; ++row) {
        store_sums(task.call, piece[row], rows.begin + row, columns, true, true);
      }
    }
  }
};

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
