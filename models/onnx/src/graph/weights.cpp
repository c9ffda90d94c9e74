#include <algorithm>
#include <unordered_map>

#include "base/refuse.hpp"
#include "graph/program.hpp"

namespace ferrule::onnx {
namespace {

/// In the order in which one use outranks another.
enum class Role { setting, statistic, data };

/// PyTorch's newer exporter gives some of the numbers in a formula the shape [1]. It names them
/// val_1, val_2 and so on, where a bias of that shape has its module's name.
bool is_scalar(const StoredTensor& tensor) {
  return tensor.shape.empty() || (tensor.shape == Shape{1} && tensor.name.starts_with("val_"));
}

/// A value is data if it reaches an output other than as a shape, a bound, a scale or the like.
void find_roles(const Block& block, std::vector<Role>& roles) {
  constexpr size_t kFirstStatistic = 3;
  for (const Slot output : block.outputs) roles[output] = Role::data;
  for (size_t index = block.steps.size(); index-- > 0;) {
    const Step& step = block.steps[index];
    const auto matters = [&](Slot slot) { return slot != kAbsent && roles[slot] != Role::setting; };
    if (std::ranges::none_of(step.outputs, matters)) continue;
    for (const Block& inner : step.blocks) find_roles(inner, roles);
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      const Use use = step.op->use_of(input);
      if (use == Use::setting || use == Use::shape) continue;
      const bool is_statistic = step.op->name == "BatchNormalization" && input >= kFirstStatistic;
      Role& role = roles[step.inputs[input]];
      role = std::max(role, is_statistic ? Role::statistic : Role::data);
    }
  }
}

}  // namespace

void load_stored_values(Program& program) {
  constexpr size_t kMaxWeights = 20'000;
  constexpr int64_t kLargestSetting = 64;
  // Some converters store weights as Constant nodes, which must not keep a network on the host.
  constexpr int64_t kLargestHostConstant = 65'536;
  std::vector<Role> roles(program.values.size(), Role::setting);
  find_roles(program.main, roles);
  // A function's constants are loaded once for all of its calls.
  std::unordered_map<const StoredTensor*, Value> constants;
  // Subgraphs may use the same name.
  std::unordered_map<std::string, int64_t> uses_of_name;
  for (const auto& [slot, stored, is_initializer] : program.stored) {
    const DType dtype = *dtype_for(stored->type);
    const bool is_quantized = dtype == DType::i8 || dtype == DType::u8;
    const int64_t elements = stored->shape.element_count();
    const bool is_setting =
        is_scalar(*stored) || (roles[slot] == Role::setting && elements <= kLargestSetting);
    const bool is_for_host = is_setting || !(is_float(dtype) || is_quantized);
    const Context& context = program.context;
    const auto in_model = [&context, &tensor = *stored, dtype] {
      return context.holds_values() ? tensor.load(context) : context.zeros(tensor.shape, dtype);
    };
    if (is_for_host || !is_initializer) {
      Value& constant = constants[stored.get()];
      if (!constant.defined()) {
        constant = is_for_host || elements <= kLargestHostConstant
                       ? Value::constant(stored->load(program.host))
                       : Value::parameter(in_model());
      }
      program.values[slot] = constant;
      continue;
    }
    if (program.weights.size() == kMaxWeights) refuse("it has more than {} weights", kMaxWeights);
    const int64_t uses = ++uses_of_name[stored->name];
    program.weights.push_back(
        {.slot = slot,
         .name = uses == 1 ? stored->name : fmt::format("{}#{}", stored->name, uses),
         .tensor = in_model(),
         .is_buffer = is_quantized || roles[slot] == Role::statistic});
  }
  program.stored.clear();
}

}  // namespace ferrule::onnx
