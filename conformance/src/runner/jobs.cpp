#include "runner/jobs.hpp"

#include <fnmatch.h>

#include <filesystem>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "cases/case_file.hpp"
#include "shell_word.hpp"
#include "support/sanitizer.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

std::vector<Job> list_jobs(const Options& options) {
  namespace fs = std::filesystem;
  std::vector<Job> jobs;
  if (options.cases.empty()) {
    for (Case& builtin : cases_and_trials()) {
      Result result{.name = builtin.name,
                    .op = builtin.name.substr(0, builtin.name.find('/')),
                    .dtype = to_string(builtin.dtype)};
      const bool is_slow = builtin.has_real_size() || (builtin.trial && builtin.make);
      Job& job = jobs.emplace_back(Job{std::move(result), std::move(builtin)});
      if (detail::kAddressSanitizer && is_slow && options.only.empty()) {
        job.foregone = declined("under a sanitizer, it runs only if --only chooses it");
      }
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

}  // namespace

std::vector<Job> choose_jobs(const Options& options) {
  std::vector<Job> jobs = select_jobs(list_jobs(options), options.only);
  const auto find = [&](const char* flag, const std::string& name) {
    const auto found =
        std::ranges::find_if(jobs, [&](const Job& job) { return job.result.name == name; });
    if (found == jobs.end()) refuse("{}: no case to run is named {}", flag, in_quotes(name));
    return found;
  };
  if (!options.from.empty()) jobs.erase(jobs.begin(), find("--from", options.from));
  if (!options.through.empty()) jobs.erase(find("--through", options.through) + 1, jobs.end());
  return jobs;
}

std::string command_line(const std::string& backend, const Options& options) {
  std::string line = "ferrule conformance " + shell_word(backend);
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) line += fmt::format(" {} {}", flag, shell_word(value));
  };
  add("--config", options.config);
  add("--cases", options.cases);
  add("--only", options.only);
  add("--from", options.from);
  add("--through", options.through);
  add("--seed", std::to_string(options.seed));
  if (options.timeout_seconds != Options().timeout_seconds) {
    add("--timeout", fmt::format("{}", options.timeout_seconds));
  }
  return line;
}

}  // namespace ferrule::conformance::runner
