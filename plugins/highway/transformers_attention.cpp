// attention, streaming over blocks of keys with a running softmax, so that no score is kept.
#include "family.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transformers_attention.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "transformers_decode-inl.hpp"
#include "transformers_prompt-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

bool supports_attention(const FerruleContext& context, const FerruleCall& call,
                        uint64_t& workspace_bytes) {
  if (!supports_floats(context, call, workspace_bytes)) return false;
  if (ferrule_element_count(call.outputs) == 0) return true;
  const Attention op(context, call);
  const int64_t threads = thread_count(context);
  workspace_bytes =
      kWideBytes * (DecodeAttention::suits(op) ? DecodeAttention(op).workspace_floats(threads)
                                               : threads * PromptTile::floats(op));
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
  op.run_tasks(context, op.streams * tiles, [&](int64_t task, uint32_t worker) {
    // The last rows see the most keys. Starting with them leaves short tasks to even out the end.
    const int64_t first_row = (tiles - 1 - task % tiles) * kTileRows;
    PromptTile(op, task / tiles, first_row, workspace + worker * PromptTile::floats(op)).run();
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_ATTENTION] = {supports_attention, run_attention};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
FERRULE_HIGHWAY_FAMILY(install)
#endif
