#pragma once

#include <cstdint>
#include <utility>

#include "kernels.hpp"

// Elementwise ops. Each element is read before its result is written, so they work in place.
namespace reference {

/// Calls `visit(index, output row, input rows...)` for each element of the output.
template <uint32_t kInputCount, typename Visit>
void for_each_result(const Call& call, Visit visit) {
  [&]<uint32_t... kInput>(std::integer_sequence<uint32_t, kInput...>) {
    for_each_element(visit, call.output(), call.input(kInput)...);
  }(std::make_integer_sequence<uint32_t, kInputCount>());
}

/// output = function(inputs...), computed on doubles.
template <uint32_t kInputCount = 1, typename Function>
void map(const Call& call, Function function) {
  for_each_result<kInputCount>(call, [&](int64_t i, const Line& output, const auto&... inputs) {
    output.write(i, function(inputs.read(i)...));
  });
}

/// As `map`, for an op that takes i64 too. Then `function` gets Exact numbers.
template <uint32_t kInputCount = 1, typename Function>
void map_plain(const Call& call, Function function) {
  if (call.output().dtype != FERRULE_I64 &&
      (kInputCount == 0 || call.input().dtype != FERRULE_I64)) {
    map<kInputCount>(call, function);
    return;
  }
  for_each_result<kInputCount>(call, [&](int64_t i, const Line& output, const auto&... inputs) {
    write_exact(output.address(i), output.dtype, function(inputs.read_exact(i)...));
  });
}

/// As `map`, except that integers are computed as WideInteger, and then wrap into their dtype.
template <uint32_t kInputCount = 1, typename Function>
void map_wrapping(const Call& call, Function function) {
  if (!is_integer(call.output().dtype)) {
    map<kInputCount>(call, function);
    return;
  }
  for_each_result<kInputCount>(call, [&](int64_t i, const Line& output, const auto&... inputs) {
    output.write_integer(i, function(WideInteger{inputs.read_integer(i)}...));
  });
}

}  // namespace reference
