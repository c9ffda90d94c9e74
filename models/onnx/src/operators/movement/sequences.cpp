// Sequences and optionals. An optional is its element, or nothing.
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Values sequence_of(Values items) {
  for (const Value& item : items) item.stored();  // refuses all but tensors
  return {Value::sequence(std::move(items))};
}

Values construct(const Call& call) {
  Values items;
  for (size_t input = 0; input < call.input_count(); ++input) items.push_back(call.value(input));
  return sequence_of(std::move(items));
}

Values insert(const Call& call) {
  Values items = call.value(0).items();
  const int64_t count = std::ssize(items);
  const int64_t given = call.has(2) ? call.integer(2) : count;
  items.insert(items.begin() + (given == count ? count : wrap_index(given, count)), call.value(1));
  return sequence_of(std::move(items));
}

Values erase(const Call& call) {
  Values items = call.value(0).items();
  items.erase(items.begin() + wrap_index(call.has(1) ? call.integer(1) : -1, std::ssize(items)));
  return sequence_of(std::move(items));
}

Values item_at(const Call& call) {
  const Values& items = call.value(0).items();
  return {items[wrap_index(call.integer(1), std::ssize(items))]};
}

Values split_to_sequence(const Call& call) {
  const Tensor x = call[0];
  const int64_t dim = call.axis(x.rank(), 0);
  if (call.has(1) && !call.shape(1).empty()) return sequence_of(pieces_of(x, dim, call.ints(1)));
  Values items;
  if (call.table_size({x.shape(dim)}) == 0) return sequence_of(items);
  const bool keeps = call.has(1) || call.flag("keepdims", true);
  for (const Tensor& piece : split(x, call.has(1) ? call.integer(1) : 1, dim)) {
    items.emplace_back(keeps ? piece : squeeze(piece, dim));
  }
  return sequence_of(std::move(items));
}

Tensor concat_from_sequence(const Call& call) {
  std::vector<Tensor> parts;
  for (const Value& item : call.value(0).items()) parts.push_back(item.in(call.context()));
  return (call.flag("new_axis") ? stack : concat)(parts, call.integer("axis", 0));
}

Values optional_element(const Call& call) {
  if (!call.has(0)) refuse("its optional is empty");
  return {call.value(0)};
}

constexpr auto kSequences = std::to_array<Operator>({
    {"SequenceEmpty", 11, "", "dtype=dtype", construct},
    {"SequenceConstruct", 11, "V*", "", construct},
    {"SequenceInsert", 11, "VVs", "", insert},
    {"SequenceErase", 11, "Vs", "", erase},
    {"SequenceAt", 11, "VS", "", item_at},
    {"SequenceLength", 11, "M", "",
     [](const Call& call) {
       return call.host().from_data({}, Ints{std::ssize(call.value(0).items())});
     }},
    {"SplitToSequence", 11, "Ds", "axis keepdims", split_to_sequence},
    {"ConcatFromSequence", 11, "D", "axis! new_axis", concat_from_sequence},
    {"Optional", 15, "v", "type", [](const Call& call) { return Values{call.value(0)}; }},
    {"OptionalGetElement", 15, "V", "", optional_element},
    {"OptionalHasElement", 15, "m", "",
     [](const Call& call) { return call.host().full({}, call.has(0) ? 1 : 0, DType::bool_); }},
});

}  // namespace

Operators sequences_operators() { return kSequences; }

}  // namespace ferrule::onnx
