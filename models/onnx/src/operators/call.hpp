#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/refuse.hpp"
#include "ferrule/ops.hpp"
#include "operators/operator.hpp"

namespace ferrule::onnx {

struct Attribute;
struct Step;
class Run;

using Ints = std::vector<int64_t>;

/// What an operator sees of its node.
class Call {
 public:
  Call(Run& run, const Step& step, const Context& context)
      : run_(run), step_(step), context_(context) {}

  /// Where the node runs: the model's context, or the host's.
  const Context& context() const { return context_; }
  const Context& host() const;
  int64_t opset() const;
  /// The program that wrote the file.
  const std::string& producer() const;
  /// False in a plan, where only the host's values are real.
  bool has_values() const;
  /// Runs ops of either context. The host's give values even while a layer is built.
  void in(const Context& context, const std::function<void()>& work) const;

  size_t input_count() const;
  size_t output_count() const;
  bool has(size_t input) const { return value(input).defined(); }
  bool wants(size_t output) const;
  const Value& value(size_t input) const;
  const Shape& shape(size_t input) const { return value(input).shape(); }
  DType dtype(size_t input) const { return value(input).dtype(); }

  /// In context(), or undefined if it is left out.
  Tensor operator[](size_t input) const;
  /// The same, and refuses another rank.
  Tensor of_rank(size_t input, int rank) const;
  std::vector<Tensor> tensors() const;
  /// As i32 in context(), with `extent` added to the negative ones.
  Tensor indices(size_t input, int64_t extent) const;

  // These read an input on the host, and give nothing for one that is left out.
  Ints ints(size_t input) const;
  std::vector<float> reals(size_t input) const;
  Ints ints_of(const Value& given) const;
  int64_t integer(size_t input) const;
  float real(size_t input) const;
  /// For values that no shape depends on. In a plan, those that are unknown are zeros.
  Ints ints_or_zeros(size_t input) const;
  /// From an input, or in early opsets from the attribute of this name.
  Ints ints(size_t input, std::string_view attribute) const;

  // Attributes
  bool has(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t otherwise) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  double real(std::string_view name, double otherwise) const;
  std::string text(std::string_view name, std::string_view otherwise) const;
  Ints ints(std::string_view name, Ints otherwise = {}) const;
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  DType dtype(std::string_view name, DType otherwise) const;
  /// The attribute "axis", from 0 up to `rank`.
  int64_t axis(int rank, int64_t otherwise) const;

  /// Refuses a table that is too large to build on the host, and returns its count of entries.
  int64_t table_size(const Shape& shape) const;
  /// An i32 tensor in context().
  Tensor table(const Ints& positions) const;

  size_t block_input_count(size_t block) const;
  size_t block_output_count(size_t block) const;
  /// No slices of a subgraph's output, as far as the file declares its dtype and shape.
  Tensor none_of(size_t block, size_t output) const;
  Values run_block(size_t block, Values inputs = {}) const;
  /// Gives the results of an operator that computes in f32 the dtype of its input.
  void narrow(Values& outputs) const;

 private:
  const Attribute* find(std::string_view name) const;
  Tensor readable(const Value& given) const;

  Run& run_;
  const Step& step_;
  const Context& context_;
};

}  // namespace ferrule::onnx
