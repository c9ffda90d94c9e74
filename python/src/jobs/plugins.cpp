// Checking and timing a backend.
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "binding/parts.hpp"
#include "ferrule/conformance.hpp"
#include "suite/run.hpp"

FERRULE_CHOICE(ferrule::conformance::Status, "passed", "failed", "declined");
FERRULE_CHOICE(ferrule::bench::Status, "timed", "declined", "skipped", "failed");

namespace ferrule::python {
namespace {

struct TimedCase {
  std::string name;
  bench::Status status{};
  std::string note;
  std::optional<double> seconds;
  std::optional<double> share;
  double flops = 0;
  double bytes = 0;
};

struct Timing : bench::Options {
  std::string only;
  std::string config;
};

std::vector<TimedCase> time_backend(const Path& backend, Timing options) {
  const Registry registry = load_registry(options.config);
  const std::vector<bench::Case> cases = bench::select_cases(
      options.only.empty() ? std::vector<std::string>() : split_text(options.only, ','));
  options.threads =
      Context::from_registry(registry.alone(backend), {.threads = options.threads}).threads();
  options.progress = [](const bench::Case& /*next*/, int64_t /*done*/) { check_signals(); };
  const bench::Limits limits = bench::measure_limits(options.threads);
  const bench::Report report = bench::run(registry, backend, cases, options);
  if (report.results.empty()) throw InputError(backend.string() + ": " + report.note);
  return map_to_vector(report.results, [&](const bench::Result& result) {
    TimedCase timed{result.work.name,  result.status,    result.note, {}, {},
                    result.work.flops, result.work.bytes};
    if (result.status == bench::Status::timed) {
      timed.seconds = result.timing.seconds;
      timed.share = result.share(limits);
    }
    return timed;
  });
}

}  // namespace

void bind_conformance(nb::module_ module) {
  using conformance::Report;
  using R = conformance::Result;
  record<R>(module, "Result",
            "One case. A failure has its saved file, and the command that repeats it.",
            key("name", &R::name), key("op", &R::op), key("dtype", &R::dtype),
            key("status", &R::status), key("check", &R::check), key("message", &R::message),
            key("case_file", &R::case_file), key("command", &R::command));
  const auto counter = [](conformance::Status status) {
    return [status](const Report& self) { return self.count(status); };
  };
  auto report = record<Report>(module, "Report", "A run of the suite. Print it for a table.",
                               key("backend", &Report::backend), key("library", &Report::library),
                               key("results", &Report::results), key("seconds", &Report::seconds),
                               key("kernel_calls", &Report::kernel_calls),
                               key("precision", &Report::precision));
  report
      .def_prop_ro("conforms", &Report::conforms,
                   "Nothing failed, and the backend ran at least one case.")
      .def_prop_ro("passed", counter(conformance::Status::passed))
      .def_prop_ro("failed", counter(conformance::Status::failed))
      .def_prop_ro("declined", counter(conformance::Status::declined))
      .def(
          "junit", [](const Report& self) { return conformance::junit({self}); }, "As JUnit XML.")
      .def("__str__", conformance::table);
  nb::delattr(report, "__repr__");
  show_fields(report, {"backend", "conforms", "passed", "failed", "declined"});

  using O = conformance::Options;
  // The suite's child processes must not enter Python, so it is stopped between cases alone.
  define_with<Released>(
      module, "run",
      +[](const Path& backend, O options) {
        options.on_progress = [given = options.on_progress](const R& result, int64_t done,
                                                            int64_t total) {
          check_signals();
          if (given) given(result, done, total);
        };
        return conformance::run(load_registry(options.config), backend, options);
      },
      "Checks one backend, by its name or its library's path, in child processes. `only` has globs "
      "between commas, and failed cases are saved in ./ferrule-failures by default.",
      std::tuple("backend"_a), key("only", &O::only), path_key("cases", &O::cases),
      key("seed", &O::seed), path_key("failures", &O::failures),
      key("timeout_seconds", &O::timeout_seconds), path_key("config", &O::config),
      key("on_progress", &O::on_progress));
  define(
      module, "verify",
      [](const Context& context, const Path& failures) { conformance::verify(context, failures); },
      "From now on, a call of the context that differs from the reference raises Divergence.",
      "context"_a, "failures"_a = O().failures);
}

void bind_bench(nb::module_ module) {
  using T = TimedCase;
  record<T>(module, "Result",
            "One call of a case. `share` is of the machine's arithmetic or memory limit.",
            key("name", &T::name), key("status", &T::status), key("seconds", &T::seconds),
            key("share", &T::share), key("flops", &T::flops), key("bytes", &T::bytes),
            key("note", &T::note));
  define_with<Released>(
      module, "run", time_backend,
      "Times one backend, by its name or its library's path. `only` has globs between commas.",
      std::tuple("backend"_a), key("only", &Timing::only), key("seconds", &Timing::seconds),
      key("skip_over", &Timing::longest_call_seconds), key("threads", &Timing::threads),
      path_key("config", &Timing::config));
}

}  // namespace ferrule::python
