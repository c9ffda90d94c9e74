#pragma once

#include <optional>
#include <unordered_map>

#include "dispatch/op.hpp"
#include "ferrule/tape.hpp"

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
};

struct Saved {
  Tensor tensor;
  Handle<Storage> storage;
  uint64_t version = 0;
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
  BackwardFunction custom_backward;

  bool writes_in_place() const { return in_place || op->updates != 0; }
};

/// The contents of a Tape.
class Recording {
 public:
  Recording();
  ~Recording() { stop(); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  void stop();
  /// Returns the earlier setting.
  bool set_suspended(bool suspended) { return std::exchange(suspended_, suspended); }

  /// A call is recorded in two steps, before and after it runs.
  Node prepare(const OpCall& call);
  void commit(Node node, const OpCall& call, const Tensor& output);
  /// Gives the latest node a gradient function of its own, with everything saved for it.
  void override_gradient(BackwardFunction backward, std::span<const Tensor> inputs,
                         const Tensor& output);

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

  size_t use(const Tensor& tensor);
  SeenTensor& define(const Tensor& tensor, Value value);

  std::vector<Node> nodes_;
  std::vector<Value> values_;
  // By identity, which keeps no tensor alive.
  std::unordered_map<uint64_t, SeenTensor> seen_;
  std::unordered_map<uint64_t, WrittenStorage> written_;

  Recording* older_;
  int pause_depth_;
  bool suspended_ = false;
};

/// The recordings that an op on this thread goes to.
std::vector<Recording*> active_recordings();

}  // namespace ferrule::detail
