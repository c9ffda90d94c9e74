#pragma once

#include <functional>

#include "cases/entries/attribute_reader.hpp"
#include "ferrule/context.hpp"
#include "ferrule/ops.hpp"

namespace ferrule::conformance {

/// The inputs and attributes of one case. Each must be asked for before the op is called: one
/// that is left over makes the case invalid.
class Arguments : public AttributeReader {
 public:
  Arguments(Context context, std::vector<Tensor> inputs, const AttributeReader& attributes)
      : AttributeReader(attributes), context_(std::move(context)), inputs_(std::move(inputs)) {}

  const Context& context() const { return context_; }
  const Tensor& operator[](size_t index);
  /// Undefined if it is absent.
  Tensor optional(size_t index);
  const std::vector<Tensor>& all();
  /// An input, or in its absence a number from an attribute.
  Operand operand(size_t index, std::string_view attribute);

  void check_all_used() const;

 private:
  Context context_;
  std::vector<Tensor> inputs_;
  size_t used_ = 0;
};

/// How a case calls a public op, with PyTorch's attribute names and defaults.
struct Entry {
  Entry(const char* op, Tensor (*single)(Arguments&))
      : name(op), call([=](Arguments& in) { return std::vector{single(in)}; }) {}
  Entry(const char* op, std::vector<Tensor> (*several)(Arguments&)) : name(op), call(several) {}
  Entry(const char* op, Tensor (*unary)(const Tensor&))
      : name(op), call([=](Arguments& in) { return std::vector{unary(in[0])}; }) {}
  /// Without a second input, the attribute `other` gives a number.
  Entry(const char* op, Tensor (*binary)(const Operand&, const Operand&))
      : name(op),
        call([=](Arguments& in) { return std::vector{binary(in[0], in.operand(1, "other"))}; }) {}

  std::string_view name;
  std::function<std::vector<Tensor>(Arguments&)> call;
};

/// Each file of this folder registers its entries by defining one of these.
struct EntryFamily {
  EntryFamily(std::initializer_list<Entry> entries);
};

/// Null if the op has none.
const Entry* find_entry(std::string_view op);

}  // namespace ferrule::conformance
