#include "ferrule/plan.hpp"

#include <ostream>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "ferrule/registry.hpp"
#include "ferrule/tape.hpp"
#include "registry/locations.hpp"

namespace ferrule {
namespace {

Context open_void() {
  const BackendEntry entry{.name = "void",
                           .candidates = {registry::installed_directory() / "libferrule_void.so"},
                           .origin = "the planner"};
  // Only a profiled context counts FLOPs.
  return Context::from_registry({.backends = {entry}, .chain = {entry.name}, .threads = 1},
                                {.profile = true});
}

void require_context(const Context& context, std::string_view role, const Tensor& tensor) {
  if (tensor.context() == context) return;
  refuse("plan: the {} {} belongs to another context; make it in the planner's context()", role,
         tensor);
}

std::vector<Parameter> parameters_and_buffers(const nn::Layer& network) {
  return map_to_vector(network.named_parameters(), &NamedParameter::parameter);
}

/// Building a network of another context would fail too, but with a message about its first op.
void require_context_if_built(const Context& context, const nn::Layer& network) {
  std::vector<Parameter> parameters;
  try {
    parameters = parameters_and_buffers(network);
  } catch (const InputError&) {
    return;
  }
  for (const Parameter& parameter : parameters) require_context(context, "parameter", parameter);
}

double flops_so_far(const Context& context) {
  double flops = 0;
  for (const OpStatistics& op : context.op_statistics()) flops += op.flops;
  return flops;
}

}  // namespace

Planner::Planner() : context_(open_void()) {}

Plan Planner::forward(const nn::Layer& network, const Shape& input, DType dtype) const {
  if (input.empty()) refuse("plan: the input's shape needs a batch dimension");
  const Shape sample(std::span(input.begin() + 1, input.end()));
  require_context_if_built(context_, network);
  network.build(context_, {sample, dtype});
  return run(network, [&] { return network(context_.zeros(input, dtype)); });
}

Plan Planner::run(const nn::Layer& network, const Work& work) const {
  return run(parameters_and_buffers(network), work);
}

Plan Planner::run(const std::vector<Parameter>& parameters, const Work& work) const {
  Plan plan;
  std::vector<Parameter> counted;
  for (const Parameter& parameter : parameters) {
    if (!parameter.defined() || std::ranges::find(counted, parameter) != counted.end()) continue;
    require_context(context_, "parameter", parameter);
    counted.push_back(parameter);
    if (!parameter.is_buffer()) plan.parameters += parameter.value().element_count();
    plan.weight_bytes += parameter.value().byte_size();
  }

  const Tape::Pause pause;  // a caller's tape would keep the activations alive
  context_.reset_peak_bytes();
  for (const Tensor& output : work.run_()) {
    require_context(context_, "output", output);
    plan.outputs.push_back({output.shape(), output.dtype()});
  }
  const double earlier_flops = flops_so_far(context_);
  work.run_();
  plan.flops = flops_so_far(context_) - earlier_flops;
  plan.peak_bytes = context_.memory_statistics().peak_bytes;
  return plan;
}

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  for (const Plan::Output& output : plan.outputs) {
    stream << fmt::format("output        {}{}\n", output.dtype, output.shape);
  }
  return stream << fmt::format(
             "parameters    {}\nweight bytes  {}\nFLOPs         {:.0f}\npeak bytes    {}\n",
             plan.parameters, plan.weight_bytes, plan.flops, plan.peak_bytes);
}

}  // namespace ferrule
