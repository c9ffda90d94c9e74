#include <map>
#include <numeric>
#include <set>

#include "base/machine.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "cases/case_file.hpp"
#include "dispatch/log.hpp"
#include "ferrule/registry.hpp"
#include "runner/arena.hpp"
#include "runner/child.hpp"
#include "runner/examiner.hpp"
#include "runner/history.hpp"
#include "runner/jobs.hpp"

namespace ferrule::conformance {
namespace runner {
namespace {

// Past these limits, cases fail without being run.
constexpr int kMaxHangsPerOp = 3;
constexpr int kMaxHangs = 12;
constexpr int kMaxCrashesPerOpAndDtype = 100;
constexpr int kMaxFilesPerOpAndCheck = 3;
/// The failures that the table prints are run again alone, and this many others.
constexpr int kSpareReplays = 6;
constexpr int kMaxHistorySearches = 6;
/// These stand for an InputError, an UnavailableError and NoRoom in a child's reply.
constexpr const char* kUnavailable = "unavailable";
constexpr const char* kBadInput = "bad input";
constexpr const char* kNoRoom = "no room";

/// Turns what a step throws into its verdict, since nothing may unwind out of a child.
Verdict caught(bool input_may_be_bad, const std::function<Verdict()>& step) {
  try {
    Verdict verdict = step();
    const std::optional<std::string> logged = detail::take_logged_error();
    if (!logged || verdict.failed()) return verdict;
    return failure("log", "the backend logged an error: " + *logged);
  } catch (const UnavailableError& error) {
    return failure(kUnavailable, error.reason());
  } catch (const InputError& error) {
    return failure(input_may_be_bad ? kBadInput : "status", error.what());
  } catch (const NoRoom& error) {
    return failure(kNoRoom, error.what());
  } catch (const std::exception& error) {
    return failure("crash", fmt::format("an exception escaped: {}", error.what()));
  }
}

/// The parent's side of one backend's run. It never loads that backend.
class Supervisor {
 public:
  Supervisor(const Registry& registry, const std::string& backend, const Options& options)
      : registry_(registry.alone(backend)), options_(options), reference_(open_reference()) {
    report_.backend = registry_.chain.front();
    jobs_ = choose_jobs(options);
  }

  Report run() {
    do {
      start_ = next_;
      std::vector<size_t> rest(jobs_.size() - next_);
      std::iota(rest.begin(), rest.end(), next_);
      Child child([&](Trace& trace, const Child::Send& send) { examine(rest, trace, send); });
      if (!await_opening(child)) break;
      if (await_jobs(child)) {
        record_step("destroy", receive(child).verdict);
      }
    } while (next_ < jobs_.size());
    settle_commands();
    return std::move(report_);
  }

 private:
  /// A failure in a process that had run other jobs.
  struct Suspect {
    size_t result;
    size_t job;
    /// The process's first job.
    size_t start;
  };

  /// Runs in the child, and replies for the opening, with the precision, for each of the jobs, and
  /// for the closing.
  void examine(const std::vector<size_t>& jobs, Trace& trace, const Child::Send& send) const {
    detail::take_logged_error();  // One from before the fork is not this backend's.
    Examiner examiner(reference_, trace, options_.seed);
    const Verdict opening = caught(true, [&] {
      const Verdict verdict = examiner.open(registry_);
      return verdict.failed() ? verdict : Verdict{.message = examiner.library()};
    });
    send({opening});
    if (opening.failed()) return;
    send({{.message = examiner.precision()}});
    for (const size_t index : jobs) {
      const Job& job = jobs_[index];
      const uint64_t calls_before = examiner.kernel_calls();
      const Verdict verdict = caught(!job.builtin, [&] {
        if (job.foregone) return *job.foregone;
        return job.builtin ? examiner.check_case(*job.builtin) : examiner.check_file(job.path);
      });
      send({verdict, examiner.kernel_calls() - calls_before});
    }
    send({caught(false, [&] {
      examiner.close();
      return Verdict{};
    })});
  }

  Reply receive(Child& child) const {
    Reply reply = child.receive(options_.timeout_seconds);
    if (reply.verdict.check == kBadInput) throw InputError(reply.verdict.message);
    if (reply.verdict.check == kUnavailable) {
      throw UnavailableError(report_.backend, reply.verdict.message);
    }
    if (reply.verdict.check == kNoRoom) throw Error(reply.verdict.message);
    return reply;
  }

  bool await_opening(Child& child) {
    const Verdict verdict = receive(child).verdict;
    if (!verdict.failed()) {
      report_.library = verdict.message;
      report_.precision = receive(child).verdict.message;
    }
    record_step("create", verdict);
    return !verdict.failed();
  }

  /// False if the child ended on the way.
  bool await_jobs(Child& child) {
    while (next_ < jobs_.size()) {
      const Reply reply = receive(child);
      const Job& job = jobs_[next_++];
      report_.kernel_calls += reply.kernel_calls;
      record(job, reply.verdict);
      if (reply.ended) {
        limit_losses(job.result, reply.verdict);
        return false;
      }
    }
    return true;
  }

  /// A step that is no case has a result only if it fails.
  void record_step(const std::string& name, const Verdict& verdict) {
    if (!verdict.failed()) return;
    Result result{.name = name, .op = name, .command = command_line(report_.backend, options_)};
    verdict.copy_to(report_.results.emplace_back(result));
  }

  void record(const Job& job, const Verdict& verdict) {
    Result& result = report_.results.emplace_back(job.result);
    verdict.copy_to(result);
    if (verdict.failed()) {
      result.command = command_for(job.path, job.builtin ? result.name : "");
      result.case_file = job.path;
      if (!job.foregone) document(job, result);
      if (!job.foregone && next_ - 1 != start_) {
        suspects_.push_back({report_.results.size() - 1, next_ - 1, start_});
      }
    }
    if (options_.on_progress)
      options_.on_progress(result, static_cast<int64_t>(next_), std::ssize(jobs_));
    if (verdict.message == kNoOwnMemory || verdict.message == kNoExtension)
      report_.results.pop_back();
  }

  // The sample is made again here, since the child may be gone.
  void document(const Job& job, Result& result) {
    if (!job.builtin) {
      result.call = describe_call_in(job.path, reference_);
      return;
    }
    if (!job.builtin->make) return;
    try {
      const Sample sample = job.builtin->make(reference_, options_.seed);
      result.call = describe(sample);
      // A file holds one call, and cannot repeat a trial.
      if (job.builtin->trial || ++files_[result.op + "/" + result.check] > kMaxFilesPerOpAndCheck) {
        return;
      }
      result.case_file =
          save_case(options_.failures, result.name, sample,
                    sample.refused ? std::vector<Expectation>{} : expect(reference_, sample));
    } catch (const Error& error) {
      result.message += fmt::format("; the case was not saved: {}", error.what());
    }
  }

  std::string command_for(const std::string& cases, const std::string& only) const {
    Options options = options_;
    options.cases = cases;
    options.only = only;
    options.from = options.through = "";
    return command_line(report_.backend, options);
  }

  std::string command_for(const History& history, size_t failed) const {
    const std::string& first = jobs_[history.first].result.name;
    const std::string& last = jobs_[failed].result.name;
    if (!history.is_range && jobs_[failed].builtin) return command_for("", first + "," + last);
    Options options = options_;
    options.from = first;
    options.through = last;
    return command_line(report_.backend, options);
  }

  bool last_fails(const std::vector<size_t>& jobs) const {
    Child child([&](Trace& trace, const Child::Send& send) { examine(jobs, trace, send); });
    Reply reply = receive(child);
    if (reply.verdict.failed()) return false;
    reply = receive(child);  // the precision
    for (size_t done = 0; done < jobs.size(); ++done) {
      if (reply.ended) return false;
      reply = receive(child);
    }
    return reply.verdict.failed();
  }

  /// A failure may come from what earlier cases left in the backend. Its command then names those.
  void settle_commands() {
    std::map<std::string, int> seen;
    std::set<std::string> dependent;
    int spare_replays = 0;
    int searches = 0;
    for (const Suspect& suspect : suspects_) {
      Result& result = report_.results[suspect.result];
      // Chance decides a race, and a leak is not measured against earlier cases.
      if (result.check == "contexts" || result.check == "leak") continue;
      const std::string kind = result.op + "/" + result.check;
      const bool is_hang = result.check == "hang";
      if (++seen[kind] <= (is_hang ? 1 : kMaxFilesPerOpAndCheck) ||
          (!is_hang && ++spare_replays <= kSpareReplays)) {
        if (last_fails({suspect.job})) continue;
        dependent.insert(kind);
      } else if (!dependent.contains(kind)) {
        continue;
      }
      std::optional<History> history;
      if (!is_hang && ++searches <= kMaxHistorySearches) {
        history = find_history(suspect.start, suspect.job,
                               [&](const auto& jobs) { return last_fails(jobs); });
      }
      result.command = command_for(history.value_or(History{suspect.start, true}), suspect.job);
      result.message +=
          history && !history->is_range
              ? "; it passes alone, and fails after " + jobs_[history->first].result.name
              : "; it depends on the cases before it, or on chance";
      if (jobs_[suspect.job].builtin) result.case_file.clear();
    }
  }

  /// Gives up the cases that would most likely end a child in the same way.
  void limit_losses(const Result& last, const Verdict& verdict) {
    const auto give_up = [&](const std::string& reason, const auto& is_alike) {
      for (Job& job : std::span(jobs_).subspan(next_)) {
        if (job.foregone || !is_alike(job.result)) continue;
        job.foregone = failure(verdict.check, "not run, after " + reason);
      }
    };
    if (verdict.check != "hang") {
      if (++crashes_[last.op + "/" + last.dtype] < kMaxCrashesPerOpAndDtype) return;
      give_up(
          fmt::format("{} crashes of {} on {}", kMaxCrashesPerOpAndDtype, last.op, last.dtype),
          [&](const Result& other) { return other.op == last.op && other.dtype == last.dtype; });
    } else if (++total_hangs_ == kMaxHangs) {
      give_up(fmt::format("{} hangs of the backend", kMaxHangs),
              [](const Result&) { return true; });
    } else if (++hangs_[last.op] == kMaxHangsPerOp) {
      give_up(fmt::format("{} hangs of {}", kMaxHangsPerOp, last.op),
              [&](const Result& other) { return other.op == last.op; });
    }
  }

  Registry registry_;
  const Options& options_;
  Context reference_;
  std::vector<Job> jobs_;
  size_t next_ = 0;
  /// The first job of the present child.
  size_t start_ = 0;
  std::vector<Suspect> suspects_;
  Report report_;
  std::map<std::string, int> files_;
  std::map<std::string, int> crashes_;
  std::map<std::string, int> hangs_;
  int total_hangs_ = 0;
};

}  // namespace
}  // namespace runner

Report run(const Registry& registry, const std::string& backend, const Options& options) {
  const Stopwatch stopwatch;
  Report report = runner::Supervisor(registry, backend, options).run();
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace ferrule::conformance
