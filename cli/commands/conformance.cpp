#include "ferrule/conformance.hpp"

#include <algorithm>

#include "command.hpp"
#include "ferrule/registry.hpp"
#include "files.hpp"
#include "json_output.hpp"
#include "progress_bar.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

Json to_json_object(const conformance::Report& report) {
  using enum conformance::Status;
  std::vector<Json> failures;
  for (const conformance::Result& result : report.results) {
    if (result.status != failed) continue;
    failures.push_back({{"name", result.name},
                        {"op", result.op},
                        {"dtype", result.dtype},
                        {"check", result.check},
                        {"message", result.message},
                        {"call", text_or_null(result.call)},
                        {"case_file", text_or_null(result.case_file)},
                        {"command", result.command}});
  }
  return {{"name", report.backend},
          {"library", report.library},
          {"precision", text_or_null(report.precision)},
          {"conforms", report.conforms()},
          {"passed", report.count(passed)},
          {"failed", report.count(failed)},
          {"declined", report.count(declined)},
          {"kernel_calls", report.kernel_calls},
          {"seconds", report.seconds},
          {"failures", failures}};
}

conformance::Report unchecked(const std::string& backend, const std::string& reason) {
  return {.backend = backend,
          .results = {{.name = "load",
                       .op = "load",
                       .status = conformance::Status::failed,
                       .check = "status",
                       .message = reason}}};
}

class Conformance : public Command {
 public:
  std::string summary() const override { return "Check that backends compute every op correctly"; }
  Flags unused_flags() const override { return {"--strict", "--threads", "--verify", "--profile"}; }

  void declare(Options& options) override {
    options.backends("BACKEND", backends_,
                     "The backends to check (default: those of --backend, or else all)");
    options.path("--cases", options_.cases, "Run these case files in place of the built-in suite");
    options
        .text("--only", options_.only,
              "Run the cases whose op or name matches, such as 'add/f16/*'")
        .value_name = "GLOB[,GLOB...]";
    options.text("--from", options_.from, "Start at the case of this name").value_name = "CASE";
    options.text("--through", options_.through, "Stop after the case of this name").value_name =
        "CASE";
    options.seed("--seed", options_.seed, "Chooses the inputs");
    options.path("--junit", junit_, "Write the results to this file as JUnit XML");
    options.positive_number("--timeout", options_.timeout_seconds,
                            "Seconds after which a call has hung");
    options.path("--failures", options_.failures, "The folder for failed cases");
  }

  ExitStatus run(Invocation& invocation) override {
    const Registry registry = invocation.registry();
    options_.config = invocation.config();
    const std::vector<std::string> names = invocation.chosen_backends(backends_, registry);
    if (!junit_.empty() && !is_stream(junit_)) {
      check_replaceable("--junit", junit_, kJunitReport);
    }

    std::vector<conformance::Report> reports;
    std::vector<std::string> errors;
    for (const std::string& backend : names) {
      try {
        std::optional<conformance::Report> report =
            invocation.unless_unavailable(backends_, [&] { return check(registry, backend); });
        if (!report) continue;
        reports.push_back(std::move(*report));
        if (invocation.json()) continue;
        fmt::print("{}{}", reports.size() > 1 ? "\n" : "", conformance::table(reports.back()));
      } catch (const InputError& error) {
        // One backend that cannot load must not cost the others their results.
        reports.push_back(unchecked(backend, error.what()));
        errors.emplace_back(error.what());
      }
    }
    // Even if no backend loaded, so that an earlier run's results cannot pass for this one's.
    if (!junit_.empty()) write_text(junit_, conformance::junit(reports));
    if (invocation.json() && errors.size() < reports.size()) {
      print_json({{"backends", map_to_vector(reports, to_json_object)}});
    }
    errors.erase(std::unique(errors.begin(), errors.end()), errors.end());
    if (!errors.empty()) throw InputError(join(errors, "; "));
    return std::ranges::all_of(reports, &conformance::Report::conforms) ? ExitStatus::success
                                                                        : ExitStatus::failure;
  }

 private:
  conformance::Report check(const Registry& registry, const std::string& backend) const {
    ProgressBar bar;
    conformance::Options options = options_;
    options.on_progress = [&](const conformance::Result& result, int64_t done, int64_t total) {
      bar.update(backend, done, total, result.op);
    };
    return conformance::run(registry, backend, options);
  }

  std::vector<std::string> backends_;
  conformance::Options options_;
  std::string junit_;
};

}  // namespace

std::unique_ptr<Command> conformance_command() { return std::make_unique<Conformance>(); }

}  // namespace ferrule::cli
