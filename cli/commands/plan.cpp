#include "onnx/plan.hpp"

#include "backends/declined_calls.hpp"
#include "command.hpp"
#include "ferrule/language_model.hpp"
#include "ferrule/speech.hpp"
#include "json_output.hpp"
#include "language/flags.hpp"
#include "language/placement.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

class Plan : public Command {
 public:
  std::string summary() const override {
    return "Predict a language, speech or ONNX model's memory, without reading its weights";
  }
  Flags unused_flags() const override { return {"--verify", "--profile"}; }

  void declare(Options& options) override {
    options.model("MODEL", model_, "A GGUF or ONNX file, or a Hugging Face folder").required = true;
    declare_adapter(options, settings_.adapter);
    declare_cache(options, settings_);
    onnx_.declare(options);
  }

  ExitStatus run(Invocation& invocation) override {
    if (onnx::is_onnx_file(model_)) {
      if (!settings_.adapter.empty() || settings_.context_length != 0) {
        refuse("--adapter and --context are not for ONNX models; --dim gives their extents");
      }
      return onnx_.run(invocation, model_);
    }
    if (onnx_.has_flags()) refuse("--input and --dim are for ONNX models alone");
    const speech::ModelKind kind = speech::kind_of(model_);
    const bool is_speech = kind != speech::ModelKind::other;
    const language::ModelPlan plan = (is_speech ? speech::plan : language::plan)(model_, settings_);
    const Context context = invocation.open(invocation.registry());
    const auto placement = !is_speech || kind == speech::ModelKind::voxtral
                               ? language::place(context, model_, settings_)
                               : std::nullopt;
    DeclinedCalls declined;
    if (invocation.names_backends()) {
      declined = (is_speech ? speech::declined_calls : language::declined_calls)(context, model_,
                                                                                 settings_);
    }
    if (invocation.json()) {
      print_json(with_declined({{"parameters", plan.parameters},
                                {"weight_bytes", plan.weight_bytes},
                                {"peak_bytes", plan.peak_bytes},
                                {"cache_bytes", plan.cache_bytes},
                                {"spare_bytes", plan.spare_bytes},
                                {"family", plan.family},
                                {"context_length", plan.context_length},
                                {"flops_per_token", plan.flops_per_token},
                                {"placement", placement_json(placement)}},
                               declined));
    } else {
      fmt::print("family:      {}\n", plan.family);
      fmt::print("parameters:  {}, in {}\n", plan.parameters, mebibytes(plan.weight_bytes));
      fmt::print("cache:       {}, in {}\n", counted(plan.context_length, "token"),
                 mebibytes(plan.cache_bytes));
      fmt::print("peak memory: {}\n", mebibytes(plan.peak_bytes));
      if (plan.spare_bytes != 0) {
        fmt::print("in a chat:   {}\n", mebibytes(plan.peak_bytes + plan.spare_bytes));
      }
      fmt::print("work:        {:.3g} GFLOP for each token\n", plan.flops_per_token / 1e9);
      print_placement(placement);
      print_declined(declined);
    }
    return ExitStatus::success;
  }

 private:
  std::string model_;
  language::ModelOptions settings_;
  OnnxPlan onnx_;
};

}  // namespace

std::unique_ptr<Command> plan_command() { return std::make_unique<Plan>(); }

}  // namespace ferrule::cli
