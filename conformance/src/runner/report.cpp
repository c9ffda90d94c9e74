#include <array>
#include <map>
#include <utility>

#include "base/quoting.hpp"
#include "base/text.hpp"
#include "dispatch/dtype_versions.hpp"
#include "verdict.hpp"

namespace ferrule::conformance {
namespace {

// Names and messages come from case files and plugins.

constexpr int kMaxPrintedPerOpAndCheck = 3;
constexpr size_t kLineWidth = 96;

struct Tally {
  int passed = 0;
  int failed = 0;
  int declined = 0;

  void add(Status status) {
    passed += status == Status::passed ? 1 : 0;
    failed += status == Status::failed ? 1 : 0;
    declined += status == Status::declined ? 1 : 0;
  }
  bool ran() const { return passed + failed != 0; }
  std::string text() const {
    if (failed != 0) return fmt::format("{} FAILED", failed);
    if (declined == 0) return std::to_string(passed);
    return passed == 0 ? "-" : fmt::format("{}/{}", passed, passed + declined);
  }
};

struct Row {
  std::string op;
  Tally total;
  std::map<std::string, Tally> by_dtype;
};

using Names = std::vector<std::string>;

std::vector<Row> rows_of(const Report& report) {
  std::vector<Row> rows;
  for (const Result& result : report.results) {
    const std::string op = printable(result.op);
    auto row = std::ranges::find(rows, op, &Row::op);
    if (row == rows.end()) row = rows.insert(row, {op});
    row->total.add(result.status);
    row->by_dtype[printable(result.dtype)].add(result.status);
  }
  return rows;
}

/// The rows and columns that have any case.
std::string grid(const std::vector<Row>& rows, Names dtypes) {
  std::erase_if(dtypes, [&](const std::string& dtype) {
    return std::ranges::none_of(rows, [&](const Row& row) { return row.by_dtype.contains(dtype); });
  });
  if (dtypes.empty()) return "";
  std::vector<Names> lines{{"op"}};
  lines[0].insert(lines[0].end(), dtypes.begin(), dtypes.end());
  for (const Row& row : rows) {
    Names cells{row.op};
    for (const std::string& dtype : dtypes) {
      const auto tally = row.by_dtype.find(dtype);
      cells.push_back(tally != row.by_dtype.end() ? tally->second.text() : "");
    }
    if (std::ranges::count(cells, "") < std::ssize(dtypes)) lines.push_back(std::move(cells));
  }
  std::string text;
  for (std::string& line : align_columns(lines, 1))
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  return text + "\n";
}

/// Few ops take the quantized dtypes, so those have grids of their own: one for each ABI version.
std::string grids(const std::vector<Row>& rows) {
  Names plain;
  std::array<Names, FERRULE_ABI_MINOR + 1> quantized;
  Names known;
  for (int32_t id = 0; id < FERRULE_DTYPE_COUNT; ++id) {
    known.push_back(to_string(static_cast<DType>(id)));
    (id < FERRULE_Q4_0 || id > FERRULE_NVFP4 ? plain : quantized[detail::since_minor(id)])
        .push_back(known.back());
  }
  for (const Row& row : rows) {
    for (const auto& [dtype, tally] : row.by_dtype) {
      const bool is_new = std::ranges::count(plain, dtype) + std::ranges::count(known, dtype) == 0;
      if (is_new) plain.push_back(dtype);
    }
  }
  std::string text = grid(rows, plain);
  for (const Names& dtypes : quantized) text += grid(rows, dtypes);
  if (text.empty()) return "";
  return text + "N: all passed.  N/M: N of M passed, the rest declined.  -: all declined.\n\n";
}

std::string declined_ops(const std::vector<Row>& rows) {
  std::string text;
  std::string line;
  for (const Row& row : rows) {
    if (row.total.ran()) continue;
    if (line.size() + row.op.size() > kLineWidth) text += " " + std::exchange(line, "") + "\n";
    line += " " + row.op;
  }
  return line.empty() ? "" : fmt::format("Declined in every case:\n{} {}\n\n", text, line);
}

/// Those of a backend that has the op, but could not be tried at such a size here.
std::string skipped_for_room(const Report& report) {
  const auto is_skipped = [](const Result& result) {
    return result.status == Status::declined && result.message.starts_with(kNoRoomForCase);
  };
  const auto first = std::ranges::find_if(report.results, is_skipped);
  if (first == report.results.end()) return "";
  return fmt::format("Skipped {}, such as {}:\n  {}\n\n",
                     counted(std::ranges::count_if(report.results, is_skipped), "case"),
                     printable(first->name), printable(first->message));
}

std::string failures(const Report& report) {
  std::string text;
  std::map<std::string, int> seen;
  int left_out = 0;
  for (const Result& result : report.results) {
    if (result.status != Status::failed) continue;
    if (++seen[result.op + "/" + result.check] > kMaxPrintedPerOpAndCheck) {
      ++left_out;
      continue;
    }
    text += fmt::format("FAILED {} [{}]\n  {}\n", printable(result.name), printable(result.check),
                        printable(result.message));
    if (!result.call.empty()) text += fmt::format("  call:   {}\n", printable(result.call));
    if (!result.case_file.empty())
      text += fmt::format("  case:   {}\n", printable(result.case_file));
    text += fmt::format("  repeat: {}\n\n", printable(result.command));
  }
  if (left_out != 0) {
    text += fmt::format("{} more failed the same checks; --json lists them all.\n\n", left_out);
  }
  return text;
}

}  // namespace

int64_t Report::count(Status status) const {
  return std::ranges::count(results, status, &Result::status);
}

bool Report::conforms() const {
  // Views and refusals pass without a kernel, so they cannot carry a backend that declined the
  // rest.
  const bool declined_all_work =
      kernel_calls == 0 && std::ranges::any_of(results, [](const Result& result) {
        return result.status == Status::declined && result.op != "memory";
      });
  return count(Status::failed) == 0 && count(Status::passed) != 0 && !declined_all_work;
}

std::string table(const Report& report) {
  std::vector<Row> rows = rows_of(report);
  const std::string declined = declined_ops(rows) + skipped_for_room(report);
  std::erase_if(rows, [](const Row& row) { return !row.total.ran(); });

  std::string conclusion = report.conforms() ? "conforms" : "DOES NOT CONFORM";
  if (!report.conforms() && report.count(Status::failed) == 0) {
    conclusion += fmt::format(", since {}", kNothingRan);
  }
  const bool shows_library = !report.library.empty() && report.library != report.backend;
  const std::string precision =
      report.precision.empty() ? ""
                               : "\nDeclared, and allowed for in the bounds: " + report.precision;
  return fmt::format("{}{}{}\n\n{}{}{}{} {}: {} passed, {} failed, {} declined, in {:.1f} s\n",
                     printable(report.backend),
                     shows_library ? " (" + printable(report.library) + ")" : "", precision,
                     grids(rows), declined, failures(report), printable(report.backend), conclusion,
                     report.count(Status::passed), report.count(Status::failed),
                     report.count(Status::declined), report.seconds);
}

}  // namespace ferrule::conformance
