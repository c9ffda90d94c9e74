// Flash attention: an online softmax over blocks of keys, so that no score is kept.
#include "attention/decode-inl.hpp"
#include "attention/prefill-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::attention {
namespace {

bool supports_attention(const FerruleContext& context, const FerruleCall& call,
                        uint64_t& workspace_bytes) {
  if (!supports_floats(context, call, workspace_bytes)) return false;
  if (call.input_count > 3 && call.inputs[3].dtype != FERRULE_F32) return false;
  if (ferrule_element_count(call.outputs) == 0) return true;
  const Attention op(context, call);
  const int64_t threads = thread_count(context);
  workspace_bytes =
      kWideBytes * (DecodeAttention::suits(op) ? DecodeAttention(op).workspace_floats(threads)
                                               : threads * PrefillTile::floats(op));
  return true;
}

FerruleStatus run_attention(const FerruleContext& context, const FerruleCall& call) {
  if (ferrule_element_count(call.outputs) == 0) return FERRULE_OK;
  const Attention op(context, call);
  auto* workspace = static_cast<float*>(call.workspace);
  if (DecodeAttention::suits(op)) {
    DecodeAttention(op).run(context, workspace);
    return FERRULE_OK;
  }
  const int64_t tiles = divide_up(op.rows, kTileRows);
  op.run_tasks(context, op.batch_heads * tiles, [&](int64_t task, uint32_t worker) {
    // The last rows see the most keys. Starting with them leaves short tasks to even out the end.
    const int64_t first_row = (tiles - 1 - task % tiles) * kTileRows;
    PrefillTile(op, task / tiles, first_row, workspace + worker * PrefillTile::floats(op)).run();
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_ATTENTION] = {supports_attention, run_attention};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();
