// gather, index_select and scatter_add. They wait on memory, so every target shares their loops.
#pragma once

#include "context.hpp"

namespace ferrule::highway {

FerruleStatus run_gather(const FerruleContext& context, const FerruleCall& call);

bool supports_index_select(const FerruleContext& context, const FerruleCall& call,
                           uint64_t& workspace_bytes);
FerruleStatus run_index_select(const FerruleContext& context, const FerruleCall& call);

bool supports_scatter_add(const FerruleContext& context, const FerruleCall& call,
                          uint64_t& workspace_bytes);
FerruleStatus run_scatter_add(const FerruleContext& context, const FerruleCall& call);

}  // namespace ferrule::highway
