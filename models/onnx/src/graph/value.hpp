#pragma once

#include <memory>
#include <vector>

#include "ferrule/context.hpp"

namespace ferrule::onnx {

/// What flows along an edge: a tensor, a sequence, or nothing, which is both an input that is left
/// out and an empty optional. It is a cheap handle, and never changes.
class Value {
 public:
  Value() = default;
  Value(Tensor tensor);
  /// It outlives runs, and so does its copy in the model's context.
  static Value constant(Tensor tensor);
  /// Training changes it, so no copy of it is kept.
  static Value parameter(Tensor tensor);
  /// An i32 result that the graph knows as i64. A device may lack i64, so it is widened only if
  /// something other than an index is made of it.
  static Value positions(Tensor tensor);
  /// A tensor's copy in another context, with the original at hand.
  static Value moved(const Tensor& original, const Context& context);
  static Value sequence(std::vector<Value> items);

  bool defined() const { return state_ != nullptr; }
  bool is_constant() const;
  bool is_sequence() const;
  const std::vector<Value>& items() const;

  /// The tensor where it is, and for positions as i32.
  const Tensor& stored() const;
  DType dtype() const;
  const Shape& shape() const { return stored().shape(); }
  /// Moves it at the first call.
  Tensor in(const Context& context) const;
  /// Whether in() would move nothing.
  bool is_in(const Context& context) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

using Values = std::vector<Value>;

}  // namespace ferrule::onnx
