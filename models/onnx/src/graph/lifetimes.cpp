#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "graph/program.hpp"

namespace ferrule::onnx {
namespace {

void bypass_identities(Block& block, std::vector<Slot>& sources) {
  const auto bypass = [&](Slot& slot) { slot = sources[slot]; };
  const auto is_identity = [](const Step& step) { return step.op->name == "Identity"; };
  for (Step& step : block.steps) {
    std::ranges::for_each(step.inputs, bypass);
    for (Block& inner : step.blocks) bypass_identities(inner, sources);
    if (is_identity(step) && step.outputs[0] != kAbsent) sources[step.outputs[0]] = step.inputs[0];
  }
  std::ranges::for_each(block.outputs, bypass);
  std::erase_if(block.steps, is_identity);
}

/// Walks backward, so the first reader that it meets is a value's last.
void plan_block(Block& block) {
  std::unordered_set<Slot> own(block.inputs.begin(), block.inputs.end());
  for (const Step& step : block.steps) own.insert(step.outputs.begin(), step.outputs.end());
  own.erase(kAbsent);
  std::unordered_set<Slot> needed(block.outputs.begin(), block.outputs.end());
  std::vector<Step> kept;
  for (size_t index = block.steps.size(); index-- > 0;) {
    Step& step = block.steps[index];
    for (Slot& output : step.outputs) {
      if (!needed.contains(output)) output = kAbsent;
    }
    if (std::ranges::count(step.outputs, kAbsent) == std::ssize(step.outputs)) continue;
    for (Block& inner : step.blocks) plan_block(inner);
    for_each_read(step, [&](Slot slot) {
      if (needed.insert(slot).second && own.contains(slot)) step.releases.push_back(slot);
    });
    kept.push_back(std::move(step));
  }
  std::ranges::reverse(kept);
  block.steps = std::move(kept);
  for (Slot& input : block.inputs) {
    if (!needed.contains(input)) input = kAbsent;
  }
}

}  // namespace

void for_each_read(Step& step, const std::function<void(Slot&)>& visit) {
  for (Slot& input : step.inputs) visit(input);
  for (Block& block : step.blocks) {
    for (Step& inner : block.steps) for_each_read(inner, visit);
    for (Slot& output : block.outputs) visit(output);
  }
}

void remove_identities(Program& program) {
  std::vector<Slot> sources(program.values.size());
  std::iota(sources.begin(), sources.end(), kAbsent);
  bypass_identities(program.main, sources);
}

void plan_lifetimes(Program& program) {
  plan_block(program.main);
  Values used(program.values.size());
  const auto keep = [&](Slot slot) { used[slot] = program.values[slot]; };
  for (Step& step : program.main.steps) for_each_read(step, keep);
  std::ranges::for_each(program.main.outputs, keep);
  program.values = std::move(used);
}

}  // namespace ferrule::onnx
