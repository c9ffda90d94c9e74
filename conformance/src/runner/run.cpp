#include <fnmatch.h>

#include <filesystem>
#include <map>

#include "base/machine.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "cases/case_file.hpp"
#include "ferrule/registry.hpp"
#include "runner/arena.hpp"
#include "runner/child.hpp"
#include "runner/examiner.hpp"
#include "shell_word.hpp"

namespace ferrule::conformance {
namespace runner {
namespace {

// Past these limits, cases fail without being run.
constexpr int kMaxHangsPerOp = 3;
constexpr int kMaxHangs = 12;
constexpr int kMaxCrashesPerOpAndDtype = 100;
constexpr int kMaxFilesPerOpAndCheck = 3;
/// These stand for an InputError and for NoRoom in a child's reply.
constexpr const char* kBadInput = "bad input";
constexpr const char* kNoRoom = "no room";

/// A built-in case, or else a case file.
struct Job {
  Result result;
  std::optional<Case> builtin;
  std::string path;
  /// Set when the job is given up.
  std::optional<Verdict> foregone;
};

std::vector<Job> list_jobs(const Options& options) {
  namespace fs = std::filesystem;
  std::vector<Job> jobs;
  if (options.cases.empty()) {
    for (Case& builtin : builtin_cases()) {
      Result result{.name = builtin.name,
                    .op = detail::slot_definition(builtin.slot).name,
                    .dtype = to_string(builtin.dtype)};
      jobs.push_back({std::move(result), std::move(builtin)});
    }
  } else {
    for (const std::string& path : find_case_files(options.cases)) {
      Result result = describe_case_file(path);
      result.name = fs::is_directory(options.cases)
                        ? fs::path(path).lexically_relative(options.cases)
                        : fs::path(path).filename();
      jobs.push_back({.result = std::move(result), .path = path});
    }
  }
  return jobs;
}

std::vector<Job> select_jobs(std::vector<Job> jobs, const std::string& only) {
  if (only.empty()) return jobs;
  const auto matches = [](const std::string& glob, const Job& job) {
    return fnmatch(glob.c_str(), job.result.name.c_str(), 0) == 0 ||
           fnmatch(glob.c_str(), job.result.op.c_str(), 0) == 0;
  };
  const auto matches_a_job = [&](const std::string& glob) {
    return std::ranges::any_of(jobs, [&](const Job& job) { return matches(glob, job); });
  };
  // A file's name may hold a comma.
  const std::vector<std::string> globs =
      matches_a_job(only) ? std::vector{only} : split_text(only, ',');
  if (const auto idle = std::ranges::find_if_not(globs, matches_a_job); idle != globs.end()) {
    refuse("--only: no case's op or name matches {}", in_quotes(*idle));
  }
  std::erase_if(jobs, [&](const Job& job) {
    return std::ranges::none_of(globs, [&](const std::string& glob) { return matches(glob, job); });
  });
  return jobs;
}

/// Turns what a step throws into its verdict, since nothing may unwind out of a child.
Verdict caught(bool input_may_be_bad, const std::function<Verdict()>& step) {
  try {
    return step();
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
  Supervisor(Registry registry, const std::string& backend, const Options& options)
      : registry_(std::move(registry)), options_(options), reference_(open_reference()) {
    registry_.routes.clear();
    registry_.set_chain({backend});
    report_.backend = registry_.chain.front();
    jobs_ = select_jobs(list_jobs(options), options.only);
  }

  Report run() {
    do {
      Child child([this](Trace& trace, const Child::Send& send) { examine(trace, send); });
      if (!await_opening(child)) break;
      if (await_jobs(child)) {
        record_step("destroy", receive(child).verdict);
      }
    } while (next_ < jobs_.size());
    return std::move(report_);
  }

 private:
  /// Runs in the child, and replies for the opening, for each job that is left, and for the
  /// closing.
  void examine(Trace& trace, const Child::Send& send) const {
    Examiner examiner(reference_, trace, options_.seed);
    const Verdict opening = caught(true, [&] {
      const Verdict verdict = examiner.open(registry_);
      return verdict.failed() ? verdict : Verdict{.message = examiner.library()};
    });
    send({opening});
    if (opening.failed()) return;
    for (const Job& job : std::span(jobs_).subspan(next_)) {
      const uint64_t calls_before = examiner.kernel_calls();
      const Verdict verdict = caught(!job.builtin, [&] {
        if (job.foregone) return *job.foregone;
        return job.builtin ? examiner.check_case(*job.builtin) : examiner.check_file(job.path);
      });
      send({verdict, examiner.kernel_calls() - calls_before});
    }
    examiner.close();
    send({});
  }

  Reply receive(Child& child) const {
    Reply reply = child.receive(options_.timeout_seconds);
    if (reply.verdict.check == kBadInput) throw InputError(reply.verdict.message);
    if (reply.verdict.check == kNoRoom) throw Error(reply.verdict.message);
    return reply;
  }

  bool await_opening(Child& child) {
    const Verdict verdict = receive(child).verdict;
    if (!verdict.failed()) report_.library = verdict.message;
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
    Result result{.name = name, .op = name, .command = command(options_.cases, options_.only)};
    verdict.copy_to(report_.results.emplace_back(result));
  }

  void record(const Job& job, const Verdict& verdict) {
    Result& result = report_.results.emplace_back(job.result);
    verdict.copy_to(result);
    if (verdict.failed()) {
      result.command = command(job.path, job.builtin ? result.name : "");
      result.case_file = job.path;
      if (job.builtin && !job.foregone &&
          ++files_[result.op + "/" + result.check] <= kMaxFilesPerOpAndCheck) {
        save(*job.builtin, result);
      }
    }
    if (options_.on_progress)
      options_.on_progress(result, static_cast<int64_t>(next_), std::ssize(jobs_));
  }

  // The sample is made again here, since the child may be gone.
  void save(const Case& builtin, Result& result) const {
    try {
      const Sample sample = builtin.make(reference_, options_.seed);
      result.case_file =
          save_case(options_.failures, builtin.name, sample,
                    sample.refused ? std::vector<Expectation>{} : expect(reference_, sample));
    } catch (const Error& error) {
      result.message += fmt::format("; the case was not saved: {}", error.what());
    }
  }

  std::string command(const std::string& cases, const std::string& only) const {
    std::string line = "ferrule conformance " + shell_word(report_.backend);
    const auto add = [&](const char* flag, const std::string& value) {
      if (!value.empty()) line += fmt::format(" {} {}", flag, shell_word(value));
    };
    add("--config", options_.config);
    add("--cases", cases);
    add("--only", only);
    add("--seed", std::to_string(options_.seed));
    if (options_.timeout_seconds != Options().timeout_seconds) {
      add("--timeout", fmt::format("{}", options_.timeout_seconds));
    }
    return line;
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
