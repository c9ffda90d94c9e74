#include "ferrule/conformance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "chosen_backends.hpp"
#include "command.hpp"
#include "ferrule/registry.hpp"
#include "files.hpp"
#include "json.hpp"
#include "progress_bar.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

using conformance::Report;
using conformance::Result;

Json describe(const Report& report) {
  using enum conformance::Status;
  std::vector<Json> failures;
  for (const Result& result : report.results) {
    if (result.status != failed) continue;
    failures.push_back(
        Json::object({{"name", result.name},
                      {"op", result.op},
                      {"dtype", result.dtype},
                      {"check", result.check},
                      {"message", result.message},
                      {"case_file", result.case_file.empty() ? Json() : Json(result.case_file)},
                      {"command", result.command}}));
  }
  return Json::object({{"name", report.backend},
                       {"library", report.library},
                       {"conforms", report.conforms()},
                       {"passed", report.count(passed)},
                       {"failed", report.count(failed)},
                       {"declined", report.count(declined)},
                       {"kernel_calls", report.kernel_calls},
                       {"seconds", report.seconds},
                       {"failures", failures}});
}

void print_json(const std::vector<Report>& reports) {
  std::vector<Json> backends;
  backends.reserve(reports.size());
  for (const Report& report : reports) backends.push_back(describe(report));
  Json::object({{"backends", backends}}).print();
}

Report unchecked(const std::string& backend, const std::string& reason) {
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
    options.add({.name = "BACKEND",
                 .value_name = "NAME|LIBRARY",
                 .help = "The backends to check (default: those of --backend, or else all)",
                 .takes_many = true,
                 .store = [this](const std::string& name) { backends_.push_back(name); }});
    options.path("--cases", options_.cases, "Run these case files in place of the built-in suite");
    options.add({.name = "--only",
                 .value_name = "GLOB[,GLOB...]",
                 .help = "Run the cases whose op or name matches, such as 'add/f16/*'",
                 .store = [this](const std::string& glob) { options_.only = glob; }});
    options.seed("--seed", options_.seed, "Chooses the inputs");
    options.path("--junit", junit_, "Write the results to this file as JUnit XML");
    options.positive_number("--timeout", options_.timeout_seconds,
                            "Seconds after which a call has hung");
    options.path("--failures", options_.failures, "The folder for failed cases");
  }

  ExitStatus run(Invocation& invocation) override {
    const Registry registry = invocation.registry();
    options_.config = invocation.config();
    const std::vector<std::string> names = chosen_backends(backends_, invocation, registry);
    if (!junit_.empty() && !is_stream(junit_)) {
      check_replaceable("--junit", junit_, ".xml", "<?xml");
    }

    std::vector<Report> reports;
    std::vector<std::string> errors;
    for (const std::string& backend : names) {
      try {
        reports.push_back(check(registry, backend));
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
    if (invocation.json() && errors.size() < reports.size()) print_json(reports);
    errors.erase(std::unique(errors.begin(), errors.end()), errors.end());
    if (!errors.empty()) throw InputError(join(errors, "; "));
    return std::ranges::all_of(reports, &Report::conforms) ? ExitStatus::success
                                                           : ExitStatus::failure;
  }

 private:
  Report check(const Registry& registry, const std::string& backend) const {
    ProgressBar bar;
    conformance::Options options = options_;
    options.on_progress = [&](const Result& result, int64_t done, int64_t total) {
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
