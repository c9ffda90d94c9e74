// linear with a weight of bits: chooses a way to multiply, and shares out the work.
#include "bits/lookup_tables-inl.hpp"
#include "bits/nibbles-inl.hpp"
#include "bits/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::bit_linear {
namespace {

#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
using PopcountProduct = strips::Product<strips::BitStrip>;
#else
using PopcountProduct = NibbleProduct;
#endif

/// A Product's constants and functions.
struct Method {
  int64_t row_step;
  int64_t column_step;
  int64_t most_columns;
  int64_t (*scratch_bytes)(const FerruleTensor& weight);
  void (*multiply)(const BitTask& task);
};

template <class Product>
constexpr Method kMethod = {Product::kStripRows, Product::kColumnStep, Product::kTaskColumns,
                            Product::scratch_bytes, Product::multiply};

const Method& method_for(const FerruleCall& call) {
  if (call.inputs[0].dtype == FERRULE_BITS) return kMethod<PopcountProduct>;
  if (LookupTableProduct::suits(call.outputs[0])) return kMethod<LookupTableProduct>;
  return kMethod<strips::Product<strips::FloatStrip>>;
}

void multiply(const FerruleContext& context, const FerruleCall& call) {
  const Method& method = method_for(call);
  const FerruleTensor& weight = call.inputs[1];
  const Range all_rows = {0, call.inputs[0].shape[0]};
  const Range all_columns = {0, weight.shape[0]};

  // Fewer products of single elements than this take no longer than waking a thread.
  constexpr int64_t kWorkPerThread = int64_t{1} << 20;
  const int64_t work = all_rows.count * all_columns.count * round_up(weight.shape[1], 32);
  const int64_t threads = std::clamp<int64_t>(work / kWorkPerThread, 1, thread_count(context));
  const int64_t parts = round_up(divide_up(all_columns.count, method.most_columns), threads);
  const int64_t task_columns = round_up(divide_up(all_columns.count, parts), method.column_step);
  const int64_t column_tasks = divide_up(all_columns.count, task_columns);
  const int64_t task_rows =
      round_up(divide_up(all_rows.count, divide_up(threads, column_tasks)), method.row_step);

  const gemm::Kernels& kernels = gemm::kernels_for(context);
  const auto run_task = [&](int64_t task, uint32_t worker) {
    method.multiply({kernels, call, all_rows.from(task / column_tasks * task_rows, task_rows),
                     all_columns.from(task % column_tasks * task_columns, task_columns),
                     static_cast<char*>(call.workspace) + worker * method.scratch_bytes(weight)});
  };
  const int64_t tasks = divide_up(all_rows.count, task_rows) * column_tasks;
  if (threads > 1) return parallel_for(context, tasks, run_task);
  for (int64_t task = 0; task < tasks; ++task) run_task(task, 0);
}

void write_bias(const FerruleCall& call) {
  const FerruleTensor& y = call.outputs[0];
  for (int64_t i = 0; i < ferrule_element_count(&y); ++i) {
    data_of<float>(y)[i] =
        call.input_count > 2 ? data_of<float>(call.inputs[2])[i % y.shape[1]] : 0;
  }
}

bool supports_bit_linear(const FerruleContext& context, const FerruleCall& call,
                         uint64_t& workspace_bytes) {
  const FerruleTensor& x = call.inputs[0];
  const FerruleTensor& weight = call.inputs[1];
  const bool is_bits = x.dtype == FERRULE_BITS;
  if (weight.layout != 0 || (!is_bits && x.shape[1] > 1 && x.strides[1] != 1)) return false;
  workspace_bytes = method_for(call).scratch_bytes(weight) * thread_count(context);
  return true;
}

FerruleStatus run_bit_linear(const FerruleContext& context, const FerruleCall& call) {
  if (ferrule_element_count(call.inputs) == 0 || ferrule_element_count(call.outputs) == 0) {
    write_bias(call);
  } else {
    multiply(context, call);
  }
  return FERRULE_OK;
}

void install(KernelTable& kernels) { kernels.bit_linear = {supports_bit_linear, run_bit_linear}; }

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::bit_linear
HWY_AFTER_NAMESPACE();
