#include <filesystem>
#include <fstream>

#include "base/machine.hpp"
#include "command.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/plan.hpp"
#include "files.hpp"
#include "json_output.hpp"
#include "onnx/description.hpp"
#include "onnx/inputs.hpp"

namespace ferrule::cli {
namespace {

constexpr const char* kOutputsFormat = "ferrule-run-outputs";

bool is_outputs_file(const std::string& path) {
  try {
    const Metadata metadata = read_safetensors(Planner().context(), path).metadata();
    return metadata.contains("format") && metadata.at("format") == kOutputsFormat;
  } catch (const InputError&) {
    return false;
  }
}

constexpr FileKind kOutputsFile{"the outputs of an earlier `run`", is_outputs_file};

/// A weight that is misaligned in its file is copied when it is first read, which is loading.
void finish_loading(const nn::Layer& network) {
  for (const NamedParameter& weight : network.named_parameters()) {
    const Tensor& values = weight.parameter;
    if (!values.is_placeholder() || values.element_count() == 0) continue;
    std::vector<std::byte> first(block_bytes(values.dtype()));
    slice(flatten(values), 0, 0, 1).read_bytes(first);
  }
}

/// getrusage would count what the process held before its exec, as a copy of its parent.
std::optional<uint64_t> peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return {};
}

class RunCommand : public Command {
 public:
  std::string summary() const override { return "Run an ONNX model on tensors from files"; }

  void declare(Options& options) override {
    options.model("MODEL", model_, "An ONNX file", ModelFormat::onnx).required = true;
    inputs_.declare(options, "A safetensors file with inputs under their names, or NAME=FILE.npy");
    options.path("--out", out_, "Save the outputs in this safetensors file");
    options.integer("--repeat", repeats_, "Run this many times, and give the median time",
                    {.max = 1'000'000});
  }

  ExitStatus run(Invocation& invocation) override {
    const Context& context = invocation.context();
    if (!context.holds_values())
      refuse("this backend computes no values; `ferrule plan` needs none");
    const nn::Layer network = onnx::load(context, model_);
    auto& model = network.as<onnx::Model>();
    if (!out_.empty()) check_output(model.description());
    const std::vector<NamedTensor> inputs = inputs_.read(context, model.description());
    finish_loading(network);

    std::vector<NamedTensor> outputs;
    std::vector<double> seconds;
    while (std::ssize(seconds) < repeats_) {
      outputs.clear();
      const Stopwatch stopwatch;
      for (const auto& [name, tensor] : model.run(inputs)) {
        // A graph may list an output twice. Moving one waits for a device.
        if (std::ranges::count(outputs, name, &NamedTensor::name) != 0) continue;
        outputs.push_back({name, tensor.to(host_context(context))});
      }
      seconds.push_back(stopwatch.seconds());
    }
    check_mapped_files();
    if (!out_.empty()) write_safetensors(out_, outputs, {{"format", kOutputsFormat}});
    std::ranges::sort(seconds);
    report(invocation, outputs, (seconds[(repeats_ - 1) / 2] + seconds[repeats_ / 2]) / 2);
    return ExitStatus::success;
  }

 private:
  void check_output(const onnx::Description& model) const {
    if (out_.ends_with(".npy") || out_.ends_with(".npz")) {
      refuse_output("--out", out_, "the outputs are written as safetensors; name the file so");
    }
    std::vector<std::string> sources = inputs_.paths(model);
    sources.insert(sources.end(), model.data_files.begin(), model.data_files.end());
    sources.push_back(model_);
    for (const std::string& source : sources) {
      std::error_code absent;
      if (!std::filesystem::equivalent(source, out_, absent)) continue;
      refuse_output("--out", out_, "this run reads it; choose another name");
    }
    check_replaceable("--out", out_, kOutputsFile);
  }

  void report(const Invocation& invocation, const std::vector<NamedTensor>& outputs,
              double seconds) const {
    if (invocation.json()) {
      return print_json({{"outputs", outputs_json(outputs)},
                         {"seconds", seconds},
                         {"repeats", repeats_},
                         {"peak_resident_bytes", peak_resident_bytes()},
                         {"out", text_or_null(out_)}});
    }
    print_outputs(outputs);
    fmt::print("time:        {:.3f} ms{}\n", seconds * 1e3,
               repeats_ == 1 ? "" : fmt::format(", the median of {} runs", repeats_));
    if (!out_.empty()) fmt::print("wrote:       {}\n", printable(out_));
  }

  std::string model_;
  OnnxInputs inputs_;
  std::string out_;
  int64_t repeats_ = 1;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace ferrule::cli
