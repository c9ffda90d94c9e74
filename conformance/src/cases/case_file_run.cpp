#include <bit>

#include "cases/case_file.hpp"
#include "cases/case_file_contents.hpp"
#include "cases/entries/entry.hpp"
#include "dispatch/launch.hpp"
#include "ferrule/plan.hpp"
#include "ferrule/tape.hpp"
#include "observed_call.hpp"
#include "verdict.hpp"

namespace ferrule::conformance {
namespace {

/// A case may expect a sum of 8-bit values that wraps, as the slot's does.
Tensor wrapped(const Tensor& total, DType expected) {
  if (total.dtype() != DType::i32 || (expected != DType::u8 && expected != DType::i8)) return total;
  if (!total.context().holds_values()) return total.cast(expected);
  std::vector<std::byte> bytes;
  for (const int32_t value : total.to_vector<int32_t>())
    bytes.push_back(static_cast<std::byte>(value));
  return total.context().from_data(total.shape(), expected, bytes);
}

std::vector<Tensor> updated_by(const detail::OpCall& call) {
  std::vector<Tensor> updated;
  for (uint32_t mask = call.updated_inputs(); mask != 0; mask &= mask - 1) {
    updated.push_back(call.inputs[std::countr_zero(mask)]);
  }
  return updated;
}

/// One case on one backend.
class CaseRun {
 public:
  CaseRun(const CaseContents& contents, const Context& backend)
      : case_(contents),
        backend_(backend),
        entry_(find_entry(contents.op)),
        slot_(find_slot(contents.op)) {}

  Verdict run() {
    if (!case_.lacking.empty()) return declined(case_.lacking);
    for (const Tensor& input : case_.sample ? case_.sample->inputs : case_.inputs) {
      inputs_.push_back(case_.sample
                            ? copy_with_layout(input, backend_)
                            : backend_.from_data(input.shape(), input.dtype(), bytes_of(input)));
    }
    return case_.refused ? check_refusal() : check_results();
  }

  /// Every check but that of the values.
  Verdict run_without_comparing() {
    compares_ = false;
    return run();
  }

 private:
  Verdict check_refusal() {
    try {
      // A device with a queue refuses only when it is waited for.
      for (const Tensor& output : call()) {
        if (backend_.holds_values()) bytes_of(output);
      }
    } catch (const InvalidCase&) {
      throw;
    } catch (const InputError&) {
      return {};
    }
    if (!backend_.holds_values()) return declined("the refusal depends on values");
    return failure("refusal", "the call must be refused, but it ran");
  }

  Verdict check_results() {
    // A tape changes which tensors stay alive, so only a case with gradients has one.
    std::optional<Tape> tape;
    for (const auto& [index, expected] : case_.gradients) inputs_[index].set_requires_grad();
    if (!case_.gradients.empty()) tape.emplace();
    std::vector<Tensor> outputs = call();
    // An op with nothing to do may return its input, which leaves backward no op to start from.
    if (tape && tape->ops().empty()) outputs[0] = copy(outputs[0]);
    if (tape) tape->stop();
    if (case_.op == "sum" && case_.outputs.size() == 1)
      outputs[0] = wrapped(outputs[0], case_.outputs[0].values.dtype());

    if (outputs.size() != case_.outputs.size()) {
      return failure("shape", fmt::format("the call has {} outputs, but the case expects {}",
                                          outputs.size(), case_.outputs.size()));
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Expectation& expected = case_.outputs[index];
      if (const auto difference = mismatch(outputs[index], expected)) {
        const bool same_spec = detail::spec_of(outputs[index]) == detail::spec_of(expected.values);
        return failure(same_spec ? "values" : "shape",
                       fmt::format("out.{}: {}", index, *difference));
      }
    }
    const Verdict verdict = tape ? check_gradients(*tape, outputs[0]) : Verdict{};
    return verdict.status == Status::passed ? check_inputs_unchanged() : verdict;
  }

  Verdict check_gradients(const Tape& tape, const Tensor& output) const {
    const Tensor& upstream = case_.upstream;
    Gradients gradients;
    try {
      gradients = tape.gradients(
          output, backend_.from_data(upstream.shape(), upstream.dtype(), bytes_of(upstream)));
    } catch (const UnsupportedError& error) {
      return declined(fmt::format("its gradient needs {}", error.what()));
    } catch (const Error& error) {
      return failure("gradient", error.what());
    }
    for (const auto& [index, expected] : case_.gradients) {
      const Tensor gradient = gradients.find(inputs_[index]);
      const auto difference =
          gradient.defined() ? mismatch(gradient, expected) : "no gradient reaches this input";
      if (difference) return failure("gradient", fmt::format("grad.{}: {}", index, *difference));
    }
    return {};
  }

  Verdict check_inputs_unchanged() const {
    for (size_t index = 0; backend_.holds_values() && index < inputs_.size(); ++index) {
      const bool is_output = index < 32 && ((updated_ >> index) & 1) != 0;
      if (!is_output && bytes_of(inputs_[index]) != bytes_of(case_.inputs[index])) {
        return failure("modified-input", fmt::format("the call changed in.{}", index));
      }
    }
    return {};
  }

  std::optional<std::string> mismatch(const Tensor& got, const Expectation& expected) const {
    if (detail::spec_of(got) != detail::spec_of(expected.values)) {
      return fmt::format("it is {}, but must be {}", got, expected.values);
    }
    return compares_ && backend_.holds_values() ? first_mismatch(got, expected) : std::nullopt;
  }

  std::vector<Tensor> call() {
    if (case_.sample) return launch(*case_.sample);
    Arguments arguments(backend_, inputs_, case_.attributes);
    std::vector<Tensor> outputs;
    try {
      outputs = entry_ != nullptr ? entry_->call(arguments) : call_slot(arguments);
    } catch (const InvalidCase&) {
      throw;
    } catch (const Error&) {
      arguments.check_all_used();
      throw;
    }
    arguments.check_all_used();
    return outputs;
  }

  /// For a slot that has no entry. The case's own output settles any shape that the inputs do not.
  std::vector<Tensor> call_slot(Arguments& arguments) {
    const detail::Attributes attrs = read_fields(*slot_, arguments);
    const detail::OpCall op_call{
        *slot_, arguments.all(), attrs,
        case_.outputs.empty() ? nullptr : &detail::spec_of(case_.outputs[0].values), &backend_};
    updated_ = op_call.updated_inputs();
    const Tensor output = detail::run(op_call);
    return updated_ != 0 ? updated_by(op_call) : std::vector{output};
  }

  /// Reaches the slot's own kernel with the saved layouts, and never a composition of others.
  std::vector<Tensor> launch(const Sample& sample) {
    const detail::OpCall op_call{*sample.op,     inputs_,   sample.attrs,
                                 &sample.result, &backend_, sample.in_place};
    const detail::TensorSpec& result = sample.result;
    updated_ = op_call.updated_inputs();
    std::vector<Tensor> outputs = updated_by(op_call);
    if (outputs.empty()) {
      outputs.push_back(sample.result_strides ? laid_out(backend_, result, *sample.result_strides)
                                              : Tensor());
    }
    const detail::Launch slot_call{backend_, *sample.op, sample.attrs, inputs_, outputs, result};
    if (!detail::try_launch(slot_call)) detail::refuse_launch(slot_call);
    return outputs;
  }

  const CaseContents& case_;
  const Context& backend_;
  const Entry* entry_;
  const detail::OpDefinition* slot_;
  std::vector<Tensor> inputs_;
  /// A mask of the inputs that the call was meant to overwrite.
  uint32_t updated_ = 0;
  bool compares_ = true;
};

/// A few bytes of attributes can ask for any amount of memory, so the void backend goes first.
void check_call_fits(const CaseContents& contents) {
  const Planner planner;
  try {
    CaseRun(contents, planner.context()).run();
  } catch (const Error&) {
    // The real run reports it.
  }
  check_memory(contents, "its call",
               static_cast<double>(planner.context().memory_statistics().peak_bytes));
}

/// A file's tolerances know nothing of a declared precision. So a backend that misses them passes
/// if the reference meets them, and each of its own calls is off by no more than it declares.
bool is_excused(const CaseContents& contents, const Context& backend, const Verdict& verdict) {
  if (verdict.check != "values" && verdict.check != "gradient") return false;
  if (precision_of(backend) == Precision{}) return false;
  const Context reference = open_reference();
  if (CaseRun(contents, reference).run().status != Status::passed) return false;
  Verdict rest;
  const bool departs = departs_as_declared(
      backend, reference, [&] { rest = CaseRun(contents, backend).run_without_comparing(); });
  return departs && rest.status == Status::passed;
}

Verdict judge(const CaseContents& contents, const Context& backend) {
  try {
    if (backend.holds_values()) check_call_fits(contents);
    Verdict verdict = CaseRun(contents, backend).run();
    return is_excused(contents, backend, verdict) ? Verdict{} : verdict;
  } catch (const InvalidCase& error) {
    return failure("case file", fmt::format("{}: {}", contents.path, error.what()));
  } catch (const UnsupportedError& error) {
    return declined(error.what());
  } catch (const Error& error) {
    return failure("status", error.what());
  }
}

}  // namespace

void run_case(const CaseContents& contents, const Context& backend, Result& result) {
  judge(contents, backend).copy_to(result);
}

void run_case_file(const std::string& path, const Context& backend, Result& result) {
  const Context reference = open_reference();
  CaseContents contents;
  try {
    contents = read_case(path, reference);
  } catch (const InputError& error) {
    return failure("case file", error.what()).copy_to(result);
  }
  run_case(contents, backend, result);
}

}  // namespace ferrule::conformance
