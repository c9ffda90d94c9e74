#pragma once

#include <atomic>
#include <optional>
#include <unordered_map>

#include "ferrule/tape.hpp"
#include "tape/lineage.hpp"

namespace ferrule::detail {

/// A tensor at one point of the recording: an in-place op gives the same tensor a new value.
struct Value {
  TensorSpec spec;
  Context context;
  /// Defined if the tensor came from outside the tape.
  Tensor external;
  /// Defined if its gradient is wanted.
  Tensor source;
  /// Whether a gradient flows through it.
  bool tracked = false;
  /// It was changed through another view, so the tape does not know how it was computed; or it is a
  /// source that was overwritten, whose gradient could mean its old value or its new one.
  bool untraceable = false;
  /// The sources that it depends on by ops which this tape did not record.
  Handle<Lineage> unrecorded;
  /// The Tape::Checkpoint whose ops can compute it again, or 0.
  uint64_t checkpoint = 0;
};

struct Saved {
  Tensor tensor;
  Handle<Storage> storage;
  uint64_t version = 0;
  /// Of memory that is borrowed or exported, whose writes nothing counts.
  std::optional<size_t> checksum;

  bool has_changed() const;
};

struct Node {
  const OpDefinition* op;
  Attributes attrs;
  bool in_place = false;
  /// Indices into the values.
  std::vector<size_t> inputs;
  size_t output = 0;
  /// One for each input and then the output, undefined unless backward needs it.
  std::vector<Saved> saved;
  /// If not 0, the op may run again, so `saved` has every input that this checkpoint cannot
  /// compute, and nothing else.
  uint64_t checkpoint = 0;
  BackwardFunction custom_backward;
  /// Kept only if it reads values, so that its ops alone do not repeat it.
  ForwardFunction custom_forward;

  bool writes_in_place() const { return in_place || op->updates != 0; }
  /// A mask of the inputs, and kOutput, that the wanted gradients read.
  uint8_t needed_by_gradients(const std::vector<Value>& values) const;
  /// Refuses a saved tensor that has changed since.
  const Tensor& unchanged(size_t index) const;
};

/// The contents of a Tape.
class Recording final : public Counted {
 public:
  /// The thread keeps a handle until it has seen the recording stop, or itself ends.
  static Handle<Recording> start();
  /// From any thread.
  void stop();
  /// Returns the earlier setting.
  bool set_suspended(bool suspended) { return std::exchange(suspended_, suspended); }

  /// A call is recorded in two steps, before and after it runs.
  Node prepare(const OpCall& call);
  void commit(Node node, const OpCall& call, const Tensor& output);
  /// Gives the latest node a gradient function of its own, with everything saved for it.
  void override_gradient(BackwardFunction backward, ForwardFunction forward,
                         std::span<const Tensor> inputs, const Tensor& output,
                         const Handle<Lineage>& captured);
  void note_read(const Tensor& tensor) {
    reads_.try_emplace(state_of(tensor).identity.get(), nodes_.size());
  }
  /// For each tensor that the program has read, by its identity, the number of nodes before that.
  const std::unordered_map<uint64_t, size_t>& reads() const { return reads_; }
  std::optional<size_t> latest_value(uint64_t identity) const;

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Value>& values() const { return values_; }
  /// The first and the latest value of a tensor, if the tape has seen it.
  std::optional<size_t> first_value(const Tensor& tensor) const;
  std::optional<size_t> latest_value(const Tensor& tensor) const;
  /// Whether a tensor that the tape has seen no longer holds its latest value.
  bool has_changed(const Tensor& tensor) const;

 private:
  friend std::vector<Recording*> active_recordings();

  struct SeenTensor {
    size_t first;
    size_t latest;
    uint64_t version;
    bool is_source = false;
  };
  struct WrittenStorage {
    uint64_t version = 0;
    bool holds_tracked = false;
  };

  /// Takes the thread's stopped recordings, or all of them, off its list.
  static void release(bool all);
  size_t use(const Tensor& tensor);
  SeenTensor* rederive(const Tensor& tensor);
  SeenTensor& define(const Tensor& tensor, Value value);

  std::vector<Node> nodes_;
  std::vector<Value> values_;
  // By identity, which keeps no tensor alive.
  std::unordered_map<uint64_t, SeenTensor> seen_;
  std::unordered_map<uint64_t, WrittenStorage> written_;
  std::unordered_map<uint64_t, size_t> reads_;

  Handle<Recording> kept_by_thread_;
  Recording* older_ = nullptr;
  int pause_depth_ = 0;
  std::atomic<bool> stopped_{false};
  bool suspended_ = false;
};

/// The recordings that an op on this thread goes to.
std::vector<Recording*> active_recordings();
/// The program has taken a tensor's values out, so tapes cannot see what it makes of them.
void note_host_read(const Tensor& tensor);

}  // namespace ferrule::detail
