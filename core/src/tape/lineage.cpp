#include "tape/lineage.hpp"

#include <algorithm>

#include "dispatch/thread_state.hpp"

namespace ferrule::detail {
namespace {

// Freeing a chain of views recurses, so a longer one counts as computed.
constexpr int kLongestViewChain = 256;

std::span<const Origin> origins_in(const Handle<Lineage>& lineage) {
  return lineage ? std::span<const Origin>(lineage->origins) : std::span<const Origin>();
}

// Identities and versions only grow.
bool is_later(const Origin& a, const Origin& b) {
  return std::pair(a.storage, a.version) > std::pair(b.storage, b.version);
}

bool covers(std::span<const Origin> all, std::span<const Origin> some) {
  auto next = all.begin();
  return std::ranges::all_of(some, [&](const Origin& origin) {
    while (next != all.end() && next->source < origin.source) ++next;
    return next != all.end() && next->source == origin.source && !is_later(origin, *next);
  });
}

Handle<Lineage> lineage_with(std::vector<Origin> origins) {
  auto lineage = Handle<Lineage>::make();
  lineage->origins = std::move(origins);
  return lineage;
}

/// Without what belongs to one tensor alone.
Handle<Lineage> bare(const Handle<Lineage>& lineage) {
  if (origins_in(lineage).empty()) return {};
  return lineage->life || lineage->view ? lineage_with(lineage->origins) : lineage;
}

const TensorState& root_of(const TensorState& tensor) {
  const TensorState* root = &tensor;
  while (root->lineage->view) root = &state_of(root->lineage->view->base);
  return *root;
}

}  // namespace

Origin Origin::of(const TensorState& source) {
  return {source.identity.get(), source.storage->identity(), source.storage->version(),
          source.lineage ? source.lineage->life : nullptr};
}

Handle<Lineage> merged(const Handle<Lineage>& a, const Handle<Lineage>& b) {
  if (a == b || covers(origins_in(a), origins_in(b))) return a;
  if (covers(origins_in(b), origins_in(a))) return b;
  std::vector<Origin> all;
  all.reserve(a->origins.size() + b->origins.size());
  std::ranges::merge(a->origins, b->origins, std::back_inserter(all),
                     [](const Origin& x, const Origin& y) {
                       return x.source != y.source ? x.source < y.source : is_later(x, y);
                     });
  all.erase(std::ranges::unique(all, {}, &Origin::source).begin(), all.end());
  std::erase_if(all, [](const Origin& origin) { return origin.alive.expired(); });
  return lineage_with(std::move(all));
}

bool depends_on(const Handle<Lineage>& lineage, const TensorState& source) {
  const std::span<const Origin> origins = origins_in(lineage);
  const Origin now = Origin::of(source);
  const auto found = std::ranges::lower_bound(origins, now.source, {}, &Origin::source);
  return found != origins.end() && found->source == now.source && !is_later(now, *found);
}

const Lineage::View* live_view(const TensorState& tensor) {
  if (!tensor.lineage || !tensor.lineage->view) return nullptr;
  return root_of(tensor).storage == tensor.storage ? tensor.lineage->view.get() : nullptr;
}

Handle<Lineage> ancestors_of(const TensorState& tensor) {
  const Handle<Lineage>& own = tensor.lineage;
  if (own && own->view) {
    if (live_view(tensor) != nullptr) return origins_of(state_of(own->view->base));
    // The parameter was assigned, and its view was left behind with the old values.
    Origin origin = Origin::of(root_of(tensor));
    origin.storage = Origin::kAlways;
    return lineage_with({origin});
  }
  // What is written into a source is an update, and no part of the computation.
  if (own && (own->life || own->is_detached)) return bare(own);
  return merged(own, tensor.storage->written_from());
}

Handle<Lineage> origins_of(const TensorState& tensor) {
  const bool is_source = tensor.lineage && tensor.lineage->life;
  const Handle<Lineage> ancestors = ancestors_of(tensor);
  return is_source ? merged(ancestors, lineage_with({Origin::of(tensor)})) : ancestors;
}

void make_source(TensorState& tensor) {
  if (tensor.lineage && tensor.lineage->life) return;
  Handle<Lineage> lineage = lineage_with({});
  if (tensor.lineage) lineage->origins = tensor.lineage->origins;
  if (const Lineage::View* view = live_view(tensor))
    lineage->view = std::make_unique<Lineage::View>(*view);
  lineage->life = std::make_shared<char>();
  tensor.lineage = std::move(lineage);
}

void set_origins(const Tensor& tensor, const Handle<Lineage>& origins) {
  state_of(tensor).lineage = origins;
}

void pass_lineage(const OpCall& call, const Tensor& output) {
  TensorState& result = state_of(output);
  const bool flows =
      call.op.has_gradient() && is_float(result.spec.dtype) && !thread_state.makes_constants();
  const bool in_place = call.updated_inputs() != 0;
  const TensorState& first = state_of(call.inputs[0]);
  const bool is_view = !in_place && call.inputs.size() == 1 && result.storage == first.storage;
  if (&result == &first && !in_place) return;

  if (is_view && (!flows || (first.lineage && first.lineage->is_detached))) {
    if (!result.storage->written_from()) return;
    result.lineage = lineage_with({});
    result.lineage->is_detached = true;
    return;
  }
  if (!flows) return;
  if (is_view && first.lineage && (first.lineage->life || first.lineage->view)) {
    const int depth = first.lineage->view ? first.lineage->view->depth + 1 : 1;
    if (depth <= kLongestViewChain) {
      result.lineage = lineage_with({});
      result.lineage->view = std::make_unique<Lineage::View>(
          Lineage::View{call.inputs[0], &call.op, call.attrs, depth});
      return;
    }
  }
  Handle<Lineage> origins;
  for (const Tensor& input : call.inputs) origins = merged(origins, origins_of(state_of(input)));
  if (in_place) {
    result.storage->set_written_from(merged(result.storage->written_from(), origins));
  } else {
    result.lineage = std::move(origins);
  }
}

}  // namespace ferrule::detail
