#pragma once

#include <optional>
#include <unordered_map>

#include "graph/program.hpp"

namespace ferrule::onnx {

/// A block's steps, with who makes and who reads each value.
struct Wiring {
  const Program& program;
  std::vector<Step>& steps;
  std::unordered_map<Slot, size_t> producers;
  std::unordered_map<Slot, int64_t> reader_counts;
};

/// A product, with its constant factors multiplied out.
struct Product {
  double coefficient = 1;
  std::vector<Slot> factors;

  /// Whether it is the coefficient times these, in any order.
  bool is(double expected, const std::vector<Slot>& slots) const;
};

/// The steps that a pattern has claimed so far, going back from the one that gives its result.
class Match {
 public:
  Match(const Wiring& wiring, size_t root) : wiring_(wiring), taken_{root} {}

  const Step& root() const { return wiring_.steps[taken_[0]]; }
  /// The step that makes the value, if it has this operator.
  const Step* peek(Slot slot, std::string_view op) const;
  /// The same, and claims it.
  const Step* take(Slot slot, std::string_view op);
  /// Claims the one input of a commutative step that has this operator, and gives the other too.
  std::pair<const Step*, Slot> take_either(const Step* step, std::string_view op);
  /// The step's value as a product. It claims the Mul, Div and Pow that are used for nothing else.
  Product product(const Step& step);
  Product product(Slot slot);

  /// Of a float constant without dimensions.
  std::optional<double> number(Slot slot) const;
  /// Of a float constant with one element, and at most one dimension.
  bool is_zero(Slot slot) const;
  /// The other input of a commutative step, if one is a number.
  std::optional<std::pair<Slot, double>> with_number(const Step* step) const;
  /// Whether no step computes it: a weight, a constant or an input.
  bool is_given(Slot slot) const { return !wiring_.producers.contains(slot); }
  bool is_read_once(Slot slot) const { return wiring_.reader_counts.at(slot) == 1; }
  /// Whether it is a ReduceMean that keeps the last axis, which is its only one.
  bool is_last_axis_mean(const Step* step) const;

  /// The claimed steps in order, unless a value inside the pattern is read elsewhere too, or is one
  /// of the fusion's `inputs`.
  std::optional<std::vector<size_t>> closed_steps(const std::vector<Slot>& inputs) const;

 private:
  void multiply(const Step& step, Product& product);
  void multiply(Slot slot, Product& product);

  const Wiring& wiring_;
  std::vector<size_t> taken_;
};

/// Equal but for rounding.
bool is_close(double a, double b);

}  // namespace ferrule::onnx
