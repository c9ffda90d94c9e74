#include "suite/run.hpp"

#include <fmt/core.h>

#include <map>

namespace ferrule::bench {
namespace {

/// The ops that ran in place of `op`, if it did not run itself.
std::string stand_ins(const Context& context, const std::string& op) {
  std::string names;
  for (const OpStatistics& entry : context.op_statistics()) {
    if (op.empty() || entry.op == op) return "";
    names += (names.empty() ? "composed of " : ", ") + entry.op;
  }
  return names;
}

class Runner {
 public:
  Runner(const Registry& registry, const Options& options)
      : registry_(registry), options_(options) {}

  Context open() const { return Context::from_registry(registry_, {.threads = options_.threads}); }

  void run(Result& result) {
    result.note = reason_to_skip(result.work);
    if (!result.note.empty()) {
      result.status = Status::skipped;
      return;
    }
    try {
      time(result);
      double& best = best_rates_[kind_of(result.work)];
      best = std::max(best, result.flops_per_second());
    } catch (const UnsupportedError& error) {
      // What follows is advice on chains, which a backend that runs alone cannot take.
      const std::string_view reason = error.what();
      result.status = Status::declined;
      result.note = reason.substr(0, reason.find("; "));
    } catch (const Error& error) {
      result.status = Status::failed;
      result.note = error.what();
    }
  }

 private:
  /// The middle of the name: the op, or a product's dtypes.
  static std::string kind_of(const Case& work) {
    const size_t start = work.name.find('/') + 1;
    return work.name.substr(start, work.name.rfind('/') - start);
  }

  std::string reason_to_skip(const Case& work) const {
    if (const size_t available = available_bytes(); 2 * work.bytes > available) {
      return fmt::format("needs {:.0f} MB, over half of the free memory", work.bytes / 1e6);
    }
    const auto rate = best_rates_.find(kind_of(work));
    if (rate == best_rates_.end()) return "";
    const double predicted = work.flops / rate->second;
    if (predicted <= options_.longest_call_seconds) return "";
    return fmt::format("a call would take about {:.2g} s", predicted);
  }

  void time(Result& result) const {
    // A new context keeps one case's buffers, or its failure, from reaching the next.
    const Context context = open();
    // A read waits for all that a backend with its own memory has queued.
    const Tensor marker = context.from_data({1}, std::vector<float>{0});
    std::array<std::byte, sizeof(float)> bytes{};
    result.timing = time_calls(
        result.work.prepare(context), [&] { marker.read_bytes(bytes); }, options_.seconds);
    result.note = stand_ins(context, result.work.op);
  }

  const Registry& registry_;
  const Options& options_;
  std::map<std::string, double> best_rates_;
};

}  // namespace

double Result::share(const Limits& limits) const {
  return work.bound == Bound::memory ? bytes_per_second() / limits.read_bytes_per_second
                                     : flops_per_second() / limits.fma.flops_per_second;
}

int64_t Report::count(Status status) const {
  return std::ranges::count(results, status, &Result::status);
}

std::optional<double> Report::growth(const Result& result) const {
  for (const Result& other : results) {
    if (other.work.name == result.work.tenth && other.status == Status::timed &&
        result.status == Status::timed) {
      return result.timing.seconds / other.timing.seconds;
    }
  }
  return std::nullopt;
}

Report run(const Registry& registry, const std::string& backend, const std::vector<Case>& cases,
           const Options& options) {
  const Registry chosen = registry.alone(backend);
  Runner runner(chosen, options);
  Report report;
  {
    const Context context = runner.open();
    report.backend = context.backends().front();
    if (!context.holds_values()) {
      report.note = "it holds no bytes and computes no values, so there is nothing to time";
      return report;
    }
  }

  for (const Case& work : cases) report.results.push_back({.work = work});
  std::multimap<double, Result*> smallest_first;
  for (Result& result : report.results) smallest_first.emplace(result.work.flops, &result);
  int64_t done = 0;
  for (const auto& [flops, result] : smallest_first) {
    if (options.progress) options.progress(result->work, done++);
    runner.run(*result);
  }
  return report;
}

}  // namespace ferrule::bench
