#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/tape.hpp"
#include "graph/run.hpp"

namespace ferrule::onnx {
namespace {

void describe_file(const ModelFile& file, Program& program) {
  Description& description = program.description;
  description.ir_version = file.ir_version;
  description.producer = file.producer;
  for (const auto& [domain, version] : file.opsets) {
    description.opsets[domain.empty() ? "ai.onnx" : domain] = version;
  }
  description.outputs = map_to_vector(file.graph.outputs, &Declaration::info);
  description.metadata = file.metadata;
  description.data_files = file.data_files;
  for (const auto& stored : file.graph.initializers) {
    description.initializers.push_back({stored->name, stored->shape, type_name(stored->type),
                                        stored->size, dtype_for(stored->type)});
  }
}

/// `finish` runs while the file is open.
std::unique_ptr<Program> compiled(const Context& context, const std::string& path,
                                  const std::function<void(Program&)>& finish) {
  auto program = std::make_unique<Program>(Program{path, context, host_context(context)});
  const Tape::Pause pause;
  try {
    blame(path, [&] {
      nn::compute_values([&] {
        const ModelFile file = read_model_file(program->host, path);
        compile(file, *program);
        describe_file(file, *program);
        finish(*program);
      });
    });
  } catch (const std::filesystem::filesystem_error& error) {
    refuse("{}: {}", path, printable(error.what()));
  }
  return program;
}

void check_input(const ValueInfo& declared, const Tensor& given) {
  if (!given.defined()) refuse("input {} is undefined", in_quotes(declared.name));
  // Indices are i32 elsewhere in Ferrule.
  bool fits = !declared.dtype || given.dtype() == declared.dtype ||
              (given.dtype() == DType::i32 && declared.dtype == DType::i64);
  if (declared.shape) {
    fits = fits && std::ranges::equal(*declared.shape, given.shape(),
                                      [](const Dimension& dimension, int64_t extent) {
                                        return dimension.extent.value_or(extent) == extent;
                                      });
  }
  if (!fits) {
    refuse("input {} must be {}, but is {}", in_quotes(declared.name), to_string(declared), given);
  }
}

/// Some exports reuse a name loosely, so this only explains a run that has failed.
std::string disagreement(const std::vector<ValueInfo>& declared, const std::vector<Tensor>& given) {
  std::map<std::string_view, std::pair<size_t, int64_t>> first;
  for (size_t index = 0; index < given.size(); ++index) {
    for (int dim = 0; declared[index].shape && dim < given[index].rank(); ++dim) {
      const std::string& name = (*declared[index].shape)[dim].name;
      const int64_t extent = given[index].shape(dim);
      const auto [other, expected] = first.try_emplace(name, index, extent).first->second;
      if (name.empty() || extent == expected) continue;
      return fmt::format("{} is {} in input {} but {} in {}", in_quotes(name), expected,
                         in_quotes(declared[other].name), extent, in_quotes(declared[index].name));
    }
  }
  return "";
}

Value placed_input(const Run& run, const ValueInfo& declared, const Tensor& given) {
  const Program& program = run.program();
  const DType dtype = declared.dtype.value_or(given.dtype());
  if (dtype != DType::i64 && dtype != DType::i32 && dtype != DType::bool_) {
    return Value::moved(given, program.context);
  }
  const bool is_readable =
      run.has_values() || (given.context().holds_values() && !given.is_placeholder());
  Tensor on_host;
  nn::compute_values([&] {
    on_host = is_readable ? cast(given.to(program.host), dtype)
                          : program.host.zeros(given.shape(), dtype);
  });
  return on_host;
}

Tensor placed_output(const Program& program, const Value& value) {
  const bool is_on_host = value.stored().context() == program.host;
  if (!is_on_host && value.stored().dtype() == value.dtype()) return contiguous(value.stored());
  if (!is_on_host && !program.context.holds_values()) return value.in(program.context);
  // It may be a view of a constant, which the caller must not write to.
  return copy(value.in(program.host)).to(program.context);
}

}  // namespace

std::string to_string(const ValueInfo& value) {
  std::string type = value.type.empty() ? "any" : value.type;
  if (!value.shape) return type;
  return fmt::format("{}[{}]", type, join(map_to_vector(*value.shape, [](const Dimension& each) {
                       if (each.extent) return std::to_string(*each.extent);
                       return each.name.empty() ? "?" : shortened(each.name);
                     })));
}

Description describe(const Context& context, const std::string& path) {
  return compiled(context, path, [](Program&) {})->description;
}

nn::Layer load(const Context& context, const std::string& path, const LoadOptions& options) {
  auto loaded = compiled(context, path, [&](Program& program) {
    const Description& description = program.description;
    if (!description.unsupported.empty()) {
      refuse("it needs what Ferrule does not support: {}", join(description.unsupported, "; "));
    }
    if (description.outputs.empty()) refuse("its graph has no output");
    remove_identities(program);
    load_stored_values(program);
    if (options.optimize) {
      fold_constants(program);
      fuse(program);
    }
    plan_lifetimes(program);
  });
  return blame(path, [&] { return nn::Layer(std::make_shared<Model>(std::move(loaded))); });
}

Model::Model(std::unique_ptr<Program> program) : Module("onnx"), program_(std::move(program)) {
  const Context& context = program_->context;
  for (const auto& [slot, name, tensor, is_buffer] : std::exchange(program_->weights, {})) {
    const Parameter declared = is_buffer
                                   ? buffer(name, context, tensor.shape(), nn::init::zeros())
                                   : parameter(name, context, tensor.shape(), nn::init::zeros());
    declared.assign(tensor);
    program_->values[slot] = Value::parameter(declared);
  }
  mark_built();
}

Model::~Model() = default;

const Description& Model::description() const { return program_->description; }

std::vector<Tensor> Model::forward_all(const std::vector<Tensor>& inputs) {
  return blame(program_->path, [&] {
    const std::vector<ValueInfo>& declared = description().inputs;
    if (inputs.size() != declared.size()) {
      refuse("it takes {} ({}), but got {}", counted(declared.size(), "input"),
             quoted_list(map_to_vector(declared, &ValueInfo::name)), inputs.size());
    }
    Run run(*program_);
    Values placed;
    for (size_t index = 0; index < inputs.size(); ++index) {
      check_input(declared[index], inputs[index]);
      placed.push_back(placed_input(run, declared[index], inputs[index]));
    }
    try {
      return map_to_vector(run.run(program_->main, std::move(placed)),
                           [&](const Value& value) { return placed_output(*program_, value); });
    } catch (const InputError& error) {
      const std::string likely_cause = disagreement(declared, inputs);
      if (likely_cause.empty()) throw;
      refuse("{}; {}", error.what(), likely_cause);
    }
  });
}

std::vector<NamedTensor> Model::run(const std::vector<NamedTensor>& inputs) {
  const std::vector<std::string> names = map_to_vector(description().inputs, &ValueInfo::name);
  std::vector<Tensor> ordered(names.size());
  for (const auto& [name, tensor] : inputs) {
    const auto position = std::ranges::find(names, name) - names.begin();
    if (position == std::ssize(names)) {
      refuse("{}: {}", program_->path, unknown_name("input", name, names));
    }
    if (ordered[position].defined()) {
      refuse("{}: input {} is given twice", program_->path, in_quotes(name));
    }
    ordered[position] = tensor;
  }
  std::vector<std::string> missing;
  for (size_t index = 0; index < names.size(); ++index) {
    if (ordered[index].defined()) continue;
    missing.push_back(in_quotes(names[index]) + " " + to_string(description().inputs[index]));
  }
  if (!missing.empty()) refuse("{}: these inputs are missing: {}", program_->path, join(missing));
  std::vector<NamedTensor> outputs;
  for (const Tensor& output : forward_all(ordered)) {
    outputs.push_back({description().outputs[outputs.size()].name, output});
  }
  return outputs;
}

}  // namespace ferrule::onnx
