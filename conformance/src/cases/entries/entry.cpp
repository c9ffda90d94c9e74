#include "cases/entries/entry.hpp"

#include <cmath>

namespace ferrule::conformance {
namespace {

std::vector<Entry>& all_entries() {
  static std::vector<Entry> entries;
  return entries;
}

}  // namespace

const Tensor& Arguments::operator[](size_t index) {
  if (index >= inputs_.size()) refuse_case("the tensor in.{} is missing", index);
  used_ = std::max(used_, index + 1);
  return inputs_[index];
}

Tensor Arguments::optional(size_t index) {
  return index < inputs_.size() ? (*this)[index] : Tensor();
}

const std::vector<Tensor>& Arguments::all() {
  used_ = inputs_.size();
  return inputs_;
}

Operand Arguments::operand(size_t index, std::string_view attribute) {
  if (index < inputs_.size() || !has(attribute)) return (*this)[index];
  // A whole number takes the tensor's dtype, however the JSON spells it.
  const double number = real(attribute);
  const bool is_whole = number == std::trunc(number) && number != 0 && std::abs(number) < 0x1p53;
  if (is_whole || (number == 0 && !std::signbit(number))) return static_cast<int64_t>(number);
  return number;
}

void Arguments::check_all_used() const {
  check_all_read();
  if (used_ < inputs_.size()) refuse_case("this op has no use for the tensor in.{}", used_);
}

EntryFamily::EntryFamily(std::initializer_list<Entry> entries) {
  all_entries().insert(all_entries().end(), entries);
}

const Entry* find_entry(std::string_view op) {
  const auto found = std::ranges::find(all_entries(), op, &Entry::name);
  return found != all_entries().end() ? &*found : nullptr;
}

}  // namespace ferrule::conformance
