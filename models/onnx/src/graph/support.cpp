#include "graph/support.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::onnx {
namespace {

constexpr int64_t kNewestOpset = 26;

void check_arity(const Step& step) {
  const Operator& op = *step.op;
  if (!op.inputs.ends_with('*') && step.inputs.size() > op.inputs.size()) {
    refuse("it takes at most {}, but has {}", counted(op.inputs.size(), "input"),
           step.inputs.size());
  }
  for (size_t index = 0; index < std::max(op.inputs.size(), step.inputs.size()); ++index) {
    const bool is_given = index < step.inputs.size() && step.inputs[index] != kAbsent;
    const bool is_past_end = index >= step.inputs.size() && op.inputs[index] == '*';
    if (!is_given && !is_past_end && op.requires_input(index)) refuse("it needs input {}", index);
  }
  if (step.outputs.empty() || (op.outputs != kAnyCount && std::ssize(step.outputs) > op.outputs)) {
    refuse("it cannot have {}", counted(step.outputs.size(), "output"));
  }
}

}  // namespace

bool Support::add(std::string problem) {
  constexpr size_t kMostListed = 1000;
  if (problems_.size() < kMostListed) problems_.insert(std::move(problem));
  return false;
}

bool Support::check_type(int64_t type, std::string_view place) {
  return dtype_for(type) || add(fmt::format("dtype {} in {}", both_type_names(type), place));
}

void Support::check_interface(const Graph& graph) {
  const auto check = [&](std::string_view role, const Declaration& declared) {
    const ValueInfo& info = declared.info;
    const std::string place = fmt::format("{} {}", role, in_quotes(info.name));
    if (declared.element_type != 0) {
      check_type(declared.element_type, place);
    } else if (!info.type.empty()) {
      add(fmt::format("type {} in {}", info.type, place));
    }
    if (info.shape && info.shape->size() > FERRULE_MAX_RANK) {
      add(fmt::format("rank {} in {}", info.shape->size(), place));
    }
  };
  for (const Declaration& input : graph.inputs) check("input", input);
  for (const Declaration& output : graph.outputs) check("output", output);
}

bool Support::check_step(const std::string& op, const Step& step) {
  if (step.op == nullptr) return add("operator " + shortened(op));
  if (step.opset > kNewestOpset) {
    return add(fmt::format("opset {}, which is newer than {}", step.opset, kNewestOpset));
  }
  if (step.opset < step.op->since) {
    return add(fmt::format("operator {} of opset {} (it needs {} or later)", op, step.opset,
                           step.op->since));
  }
  check_arity(step);
  return check_attributes(step) && check_disputed(step);
}

// No result meets both the standard's text and its tests here. The text saturates an i8 product and
// the tests wrap it, and the tests of the inverse transform expect one FFT's rounding errors. The
// indices of MaxUnpool count in its output_shape for MaxPool, and in a smaller one for the tests.
bool Support::check_disputed(const Step& step) {
  constexpr size_t kResultZeroPoint = 7;
  if (step.op->name == "QLinearMatMul" &&
      dtype_for(types_[step.inputs[kResultZeroPoint]]) == DType::i8) {
    return add("dtype i8 (INT8) in the result of QLinearMatMul");
  }
  if (step.op->name == "MaxUnpool" && step.inputs.size() > 2 && step.inputs[2] != kAbsent) {
    return add("input output_shape of MaxUnpool");
  }
  const auto is_set = [&](std::string_view name) {
    const auto found = step.attributes.find(name);
    return found != step.attributes.end() && found->second->integers != std::vector<int64_t>{0};
  };
  if (step.op->name == "DFT" && is_set("inverse") && !is_set("onesided")) {
    return add("attribute inverse of DFT, without onesided");
  }
  return true;
}

bool Support::check_attributes(const Step& step) {
  const std::string_view op = step.op->name;
  std::set<std::string> known;
  bool is_supported = true;
  for (const std::string& entry : split_text(step.op->attributes, ' ')) {
    const size_t end = std::min(entry.find_first_of("!="), entry.size());
    const std::string& name = *known.insert(entry.substr(0, end)).first;
    const auto found = step.attributes.find(name);
    if (found == step.attributes.end()) {
      if (entry[end] == '!') refuse("it needs the attribute {}", in_quotes(name));
      continue;
    }
    const size_t equals = entry.find('=');
    if (equals == std::string::npos) continue;
    const Attribute& attribute = *found->second;
    const std::vector<std::string> allowed = split_text(entry.substr(equals + 1), '|');
    if (allowed[0] == "graph") {
      if (!attribute.graph) refuse("its attribute {} must be a graph", in_quotes(name));
    } else if (allowed[0] == "dtype") {
      for (const int64_t type : attribute.integers) {
        is_supported &= type == 0 || check_type(type, fmt::format("attribute {} of {}", name, op));
      }
    } else {
      std::vector<std::string> given = attribute.texts;
      for (const int64_t number : attribute.integers) given.push_back(std::to_string(number));
      for (const std::string& value : given) {
        if (std::ranges::count(allowed, value) != 0) continue;
        is_supported = add(fmt::format("attribute {} = {} of {}", name, in_quotes(value), op));
      }
    }
  }
  for (const auto& [name, attribute] : step.attributes) {
    if (name.empty() || !known.contains(name) ||
        (attribute->graph && step.op->attributes.find(name + "!=graph") == std::string::npos)) {
      is_supported = add(fmt::format("attribute {} of {}", shortened(name), op));
    }
  }
  return is_supported;
}

}  // namespace ferrule::onnx
