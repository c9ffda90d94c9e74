

#include "command.hpp"
#include "json_output.hpp"
#include "progress_bar.hpp"
#include "suite/run.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

using bench::Bound;
using bench::Limits;
using bench::Report;
using bench::Result;
using bench::Status;

const char* name_of(Status status) {
  if (status == Status::timed) return "timed";
  if (status == Status::declined) return "declined";
  return status == Status::skipped ? "skipped" : "failed";
}

Json describe(const Limits& limits) {
  return {{"threads", limits.threads},
          {"simd", limits.fma.simd},
          {"flops_per_second", limits.fma.flops_per_second},
          {"read_bytes_per_second", limits.read_bytes_per_second}};
}

Json describe(const Result& result, const Limits& limits) {
  const bool timed = result.status == Status::timed;
  return {{"name", result.work.name},
          {"status", name_of(result.status)},
          {"note", text_or_null(result.note)},
          {"flops", result.work.flops},
          {"bytes", result.work.bytes},
          {"bound", result.work.bound == Bound::memory ? "memory" : "arithmetic"},
          {"tenth", text_or_null(result.work.tenth)},
          {"calls", result.timing.calls},
          {"seconds", timed ? Json(result.timing.seconds) : Json()},
          {"share", timed ? Json(result.share(limits)) : Json()}};
}

Json describe(const Report& report, const Limits& limits) {
  const auto cases =
      map_to_vector(report.results, [&](const Result& result) { return describe(result, limits); });
  return {{"name", report.backend.name},
          {"library", text_or_null(report.backend.library)},
          {"target", text_or_null(report.backend.target)},
          {"note", text_or_null(report.note)},
          {"cases", cases}};
}

std::string duration(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  return fmt::format("{:.2f} ms", seconds * 1e3);
}

std::string outcome(const Report& report, const Result& result, const Limits& limits) {
  if (result.status != Status::timed) {
    return fmt::format("{:>10}  {}", name_of(result.status), printable(result.note));
  }
  const bool streams = result.work.bound == Bound::memory;
  std::string text =
      fmt::format("{:>10} {:>8.1f} {:<7} {:>5.0f}%", duration(result.timing.seconds),
                  (streams ? result.bytes_per_second() : result.flops_per_second()) / 1e9,
                  streams ? "GB/s" : "GFLOP/s", 100 * result.share(limits));
  if (const auto growth = report.growth(result)) {
    text += fmt::format("  {:.1f}x the time for 10x the work", *growth);
  }
  return result.note.empty() ? text : text + "  " + printable(result.note);
}

void print(const Limits& limits) {
  fmt::print("machine, with {}: FMA peak {:.1f} GFLOP/s ({}), read bandwidth {:.1f} GB/s\n",
             counted(limits.threads, "thread"), limits.fma.flops_per_second / 1e9, limits.fma.simd,
             limits.read_bytes_per_second / 1e9);
}

void print(const Report& report, const Limits& limits) {
  const BackendInfo& backend = report.backend;
  const std::string target = backend.target.empty() ? "" : " (" + backend.target + ")";
  fmt::print("\n{}: ", printable(backend.name + target));
  if (report.results.empty()) return fmt::print("{}\n", printable(report.note));
  fmt::print("{} timed, {} declined, {} skipped, {} failed\n", report.count(Status::timed),
             report.count(Status::declined), report.count(Status::skipped),
             report.count(Status::failed));
  size_t width = 0;
  for (const Result& result : report.results) width = std::max(width, result.work.name.size());
  fmt::print("{:<{}} {:>10} {:>8} {:>14}\n", "case", width, "time", "rate", "of limit");
  for (const Result& result : report.results) {
    fmt::print("{:<{}} {}\n", result.work.name, width, outcome(report, result, limits));
  }
}

class Bench : public Command {
 public:
  std::string summary() const override { return "Time backends beside this machine's limits"; }
  Flags unused_flags() const override { return {"--strict", "--verify", "--profile"}; }

  void declare(Options& options) override {
    options.backends("BACKEND", backends_,
                     "The backends to time (default: those of --backend, or else all)");
    options.add({.name = "--only",
                 .value_name = "GLOB[,GLOB...]",
                 .help = "Time the cases whose name or a part of it matches, such as 'gelu'",
                 .store = [this](const std::string& globs) { only_ = split_text(globs, ','); }});
    options.flag("--list", list_, "Name the cases, and time nothing");
    options.positive_number("--seconds", options_.seconds, "How long to time each case");
    options.positive_number("--skip-over", options_.longest_call_seconds,
                            "Skip a case whose call is predicted to take more seconds");
  }

  ExitStatus run(Invocation& invocation) override {
    const std::vector<bench::Case> cases = bench::select_cases(only_);
    if (list_) return list(invocation, cases);
    const Registry registry = invocation.registry();

    std::vector<Json> described;
    std::vector<std::string> errors;
    int64_t failures = 0;
    for (const std::string& backend : invocation.chosen_backends(backends_, registry)) {
      try {
        const std::optional<Report> timed = invocation.unless_unavailable(
            backends_, [&] { return time(invocation, registry, backend, cases); });
        if (!timed) continue;
        const Report& report = *timed;
        failures += report.count(Status::failed);
        described.push_back(describe(report, *limits_));
        if (!invocation.json()) print(report, *limits_);
      } catch (const InputError& error) {
        // One backend that cannot load must not cost the others their results.
        described.push_back(describe({.backend = {.name = backend}, .note = error.what()}, {}));
        errors.emplace_back(error.what());
      }
    }
    if (invocation.json() && limits_) {
      print_json({{"machine", describe(*limits_)}, {"backends", described}});
    }
    if (!errors.empty()) throw InputError(join(errors, "; "));
    return failures == 0 ? ExitStatus::success : ExitStatus::failure;
  }

 private:
  static ExitStatus list(const Invocation& invocation, const std::vector<bench::Case>& cases) {
    const std::vector<std::string> names = map_to_vector(cases, &bench::Case::name);
    if (invocation.json()) {
      print_json({{"cases", names}});
    } else {
      fmt::print("{}\n", join(names, "\n"));
    }
    return ExitStatus::success;
  }

  Report time(const Invocation& invocation, const Registry& registry, const std::string& backend,
              const std::vector<bench::Case>& cases) {
    bench::Options options = options_;
    options.threads = invocation.open(registry.alone(backend)).threads();
    if (!limits_) {
      limits_ = bench::measure_limits(options.threads);
      if (!invocation.json()) print(*limits_);
    }
    std::fflush(stdout);
    ProgressBar bar;
    options.progress = [&](const bench::Case& next, int64_t done) {
      bar.update(backend, done, std::ssize(cases), next.name);
    };
    return bench::run(registry, backend, cases, options);
  }

  std::vector<std::string> backends_;
  std::vector<std::string> only_;
  bool list_ = false;
  bench::Options options_;
  std::optional<Limits> limits_;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace ferrule::cli
