// Operators with subgraphs, whose nodes each choose where they run.
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

bool is_true(const Call& call, const Value& condition) {
  const Ints values = call.ints_of(condition);
  if (values.size() != 1) refuse("its condition has {} elements", values.size());
  return values[0] != 0;
}

void require_outputs(const Call& call, size_t block, size_t count) {
  if (call.block_output_count(block) < count) {
    refuse("its subgraph needs {} outputs, but has {}", count, call.block_output_count(block));
  }
}

Values inputs_from(const Call& call, size_t first, size_t end) {
  Values values;
  for (size_t input = first; input < end; ++input) values.push_back(call.value(input));
  return values;
}

/// What the iterations gave for one output of the body.
Tensor stacked(const Call& call, size_t output, const Values& parts, int64_t dim) {
  if (parts.empty()) return call.none_of(0, output);
  const auto is_on_host = [&](const Value& part) { return part.stored().context() == call.host(); };
  const bool stays = std::ranges::all_of(parts, is_on_host) ||
                     (parts[0].dtype() == DType::i64 && call.has_values());
  const Context& place = stays ? call.host() : call.context();
  Tensor result;
  call.in(place, [&] {
    std::vector<Tensor> tensors;
    for (const Value& part : parts) tensors.push_back(part.in(place));
    result = stack(tensors, dim);
  });
  return result;
}

/// Runs the body, moves the outputs past the first `carried` to `collected`, and returns the rest.
Values iterate(const Call& call, Values inputs, size_t carried, std::vector<Values>& collected) {
  Values results = call.run_block(0, std::move(inputs));
  for (size_t output = 0; output < collected.size(); ++output)
    collected[output].push_back(results[carried + output]);
  results.resize(carried);
  return results;
}

Values branch(const Call& call) {
  constexpr size_t kElse = 0;
  constexpr size_t kThen = 1;
  const size_t chosen = is_true(call, call.value(0)) ? kThen : kElse;
  require_outputs(call, chosen, call.output_count());
  return call.run_block(chosen);
}

Values loop(const Call& call) {
  const int64_t most = call.has(0) ? call.integer(0) : INT64_MAX;
  // The condition, and then the carried values.
  Values state = inputs_from(call, 1, std::max<size_t>(call.input_count(), 2));
  if (!call.has(1)) call.in(call.host(), [&] { state[0] = call.host().ones({}, DType::bool_); });
  require_outputs(call, 0, std::max(state.size(), call.output_count() + 1));
  std::vector<Values> collected(call.block_output_count(0) - state.size());
  for (int64_t index = 0; index < most && is_true(call, state[0]); ++index) {
    const size_t carried = state.size();
    call.in(call.host(),
            [&] { state.insert(state.begin(), call.host().from_data({}, Ints{index})); });
    state = iterate(call, std::move(state), carried, collected);
  }
  state.erase(state.begin());
  for (const Values& parts : collected)
    state.emplace_back(stacked(call, state.size() + 1, parts, 0));
  return state;
}

Values scan(const Call& call) {
  const auto scanned =
      static_cast<size_t>(checked("num_scan_inputs", call.integer("num_scan_inputs", 1), 1,
                                  static_cast<int64_t>(call.input_count())));
  const size_t carried = call.input_count() - scanned;
  require_outputs(call, 0, std::max(carried, call.output_count()));
  std::vector<Values> collected(call.block_output_count(0) - carried);
  const auto for_each = [&](std::string_view name, size_t count) {
    Ints values = call.ints(name, Ints(count));
    if (values.size() != count) refuse("its {} needs {} entries", name, count);
    return values;
  };
  const Ints axes = for_each("scan_input_axes", scanned);
  const Ints reversed = for_each("scan_input_directions", scanned);
  const int64_t length = call.value(carried).stored().shape(axes[0]);
  Values state = inputs_from(call, 0, carried);
  for (int64_t index = 0; index < length; ++index) {
    for (size_t input = 0; input < scanned; ++input) {
      const Value& source = call.value(carried + input);
      const Tensor& x = source.stored();
      if (x.shape(axes[input]) != length) refuse("its scanned inputs differ in length");
      call.in(x.context(), [&] {
        const Tensor part =
            select(x, axes[input], reversed[input] != 0 ? length - 1 - index : index);
        state.push_back(source.dtype() == x.dtype() ? part : Value::positions(part));
      });
    }
    state = iterate(call, std::move(state), carried, collected);
  }
  const Ints output_axes = for_each("scan_output_axes", collected.size());
  const Ints prepended = for_each("scan_output_directions", collected.size());
  for (size_t output = 0; output < collected.size(); ++output) {
    if (prepended[output] != 0) std::ranges::reverse(collected[output]);
    state.emplace_back(stacked(call, state.size(), collected[output], output_axes[output]));
  }
  return state;
}

Values map_sequence(const Call& call) {
  require_outputs(call, 0, call.output_count());
  std::vector<Values> collected(call.output_count());
  const size_t length = call.value(0).items().size();
  for (size_t index = 0; index < length; ++index) {
    Values inputs = inputs_from(call, 0, call.input_count());
    for (Value& input : inputs) {
      if (!input.is_sequence()) continue;
      if (input.items().size() != length) refuse("its sequences differ in length");
      input = Value(input.items()[index]);
    }
    iterate(call, std::move(inputs), 0, collected);
  }
  Values outputs;
  for (Values& items : collected) outputs.push_back(Value::sequence(std::move(items)));
  return outputs;
}

constexpr auto kControl = std::to_array<Operator>({
    {"If", 1, "S", "else_branch!=graph then_branch!=graph", branch, kAnyCount},
    {"Loop", 1, "ssv*", "body!=graph", loop, kAnyCount},
    {"Scan", 9, "V*",
     "body!=graph num_scan_inputs! scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     scan, kAnyCount},
    {"SequenceMap", 17, "V*", "body!=graph", map_sequence, kAnyCount},
});

}  // namespace

Operators control_operators() { return kControl; }

}  // namespace ferrule::onnx
