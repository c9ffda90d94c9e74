#pragma once

#include <memory>
#include <vector>

#include "dispatch/op.hpp"

// A tape sees only the ops of its own scope and thread. So every tensor remembers which sources it
// was computed from, and a tape that meets it knows which gradients it cannot make whole.
namespace ferrule::detail {

/// A source (a parameter, or a tensor that requires a gradient) with the values that it once had.
struct Origin {
  uint64_t source;
  uint64_t storage;
  uint64_t version;
  std::weak_ptr<const void> alive;

  /// Stands for every version, where an old value is a mistake and not a constant.
  static constexpr uint64_t kAlways = UINT64_MAX;
  static Origin of(const TensorState& source);
};

/// Immutable once a tensor has it.
struct Lineage final : Counted {
  /// Sorted by source, with the latest values of each.
  std::vector<Origin> origins;
  /// A source has this, so that other lineages can forget it when it is gone.
  std::shared_ptr<const void> life;
  /// For a view of a source, or of such a view: a tape can record it after the fact.
  struct View {
    Tensor base;
    const OpDefinition* op;
    Attributes attrs;
    int depth;
  };
  std::unique_ptr<const View> view;
  /// A detached view is a constant, whatever is written to its storage.
  bool is_detached = false;
};

/// One of the two, if that holds the other. Null stands for no origins.
Handle<Lineage> merged(const Handle<Lineage>& a, const Handle<Lineage>& b);
/// Whether the lineage holds the source with today's values. What came from older ones, such as a
/// recurrent state from before an optimizer's step, is a constant.
bool depends_on(const Handle<Lineage>& lineage, const TensorState& source);

/// Where a tensor's values came from, apart from the tensor itself if it is a source.
Handle<Lineage> ancestors_of(const TensorState& tensor);
/// The same, with the tensor itself.
Handle<Lineage> origins_of(const TensorState& tensor);
/// Null unless the tensor still views the storage of a source.
const Lineage::View* live_view(const TensorState& tensor);

void make_source(TensorState& tensor);
/// Makes a new tensor count as computed from these origins.
void set_origins(const Tensor& tensor, const Handle<Lineage>& origins);
inline bool has_lineage(const TensorState& tensor) {
  return tensor.lineage || tensor.storage->written_from();
}
/// Gives a call's result the lineage of its inputs, unless the thread is making constants.
void pass_lineage(const OpCall& call, const Tensor& output);

}  // namespace ferrule::detail
