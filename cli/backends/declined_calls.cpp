#include "backends/declined_calls.hpp"

#include "json_output.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

std::string operand_text(const DeclinedCall::Operand& operand) {
  return to_string(operand.dtype) + to_string(operand.shape);
}

Json operand_json(const DeclinedCall::Operand& operand) {
  return {{"dtype", to_string(operand.dtype)},
          {"shape", std::vector(operand.shape.begin(), operand.shape.end())}};
}

std::string outcome_of(const DeclinedCall& call) {
  if (call.decomposed) return "runs as simpler ops";
  return call.fallback.empty() ? "cannot run" : "falls back to " + printable(call.fallback);
}

}  // namespace

void print_declined(const DeclinedCalls& calls) {
  if (!calls) return;
  uint64_t count = 0;
  for (const DeclinedCall& call : *calls) count += call.count;
  fmt::print("declined:    {}\n", count == 0 ? "no calls" : counted(count, "call"));
  for (const DeclinedCall& call : *calls) {
    fmt::print("{:>7} x {}({}) -> {} on {}: {}\n", call.count, call.op,
               join(map_to_vector(call.inputs, operand_text)), operand_text(call.output),
               printable(call.backend), outcome_of(call));
  }
}

Json with_declined(Json plan, const DeclinedCalls& calls) {
  if (!calls) return plan;
  Json& list = plan["declined"] = Json::array();
  for (const DeclinedCall& call : *calls) {
    list.push_back({{"op", call.op},
                    {"backend", call.backend},
                    {"inputs", map_to_vector(call.inputs, operand_json)},
                    {"output", operand_json(call.output)},
                    {"count", call.count},
                    {"decomposed", call.decomposed},
                    {"fallback", text_or_null(call.fallback)}});
  }
  return plan;
}

}  // namespace ferrule::cli
