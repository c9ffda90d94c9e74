#include <fmt/core.h>

#include "base/quoting.hpp"
#include "verdict.hpp"

namespace ferrule::conformance {
namespace {

/// A plugin's message may hold any bytes, and XML may not, so all but ASCII are spelled out.
std::string escaped(const std::string& text) {
  std::string xml;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::string_view("&<>\"'\n\t").find(c) != std::string_view::npos) {
      xml += fmt::format("&#{};", static_cast<int>(byte));
    } else if (byte < ' ' || byte > '~') {
      xml += fmt::format("\\x{:02x}", static_cast<int>(byte));
    } else {
      xml += c;
    }
  }
  return xml;
}

std::string test_case(const std::string& backend, const Result& result) {
  const std::string opening =
      fmt::format(R"(    <testcase classname="{}.{}" name="{}")", escaped(backend),
                  escaped(result.op), escaped(result.name));
  if (result.status == Status::passed) return opening + "/>\n";
  if (result.status == Status::declined) {
    return fmt::format("{}><skipped message=\"{}\"/></testcase>\n", opening,
                       escaped(result.message));
  }
  std::string details = result.message;
  if (!result.call.empty()) details += "\ncall: " + result.call;
  if (!result.case_file.empty()) details += "\ncase: " + result.case_file;
  if (!result.command.empty()) details += "\nrepeat: " + result.command;
  return fmt::format("{}><failure type={} message={}>{}</failure></testcase>\n", opening,
                     in_quotes(escaped(result.check)), in_quotes(escaped(result.message)),
                     escaped(details));
}

std::string test_suite(Report report) {
  if (!report.conforms() && report.count(Status::failed) == 0) {
    report.results.push_back({.name = "executes_a_case",
                              .op = "run",
                              .status = Status::failed,
                              .check = "support",
                              .message = kNothingRan});
  }
  std::string xml = fmt::format(
      R"(  <testsuite name="{}" tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}">)"
      "\n",
      escaped(report.backend), report.results.size(), report.count(Status::failed),
      report.count(Status::declined), report.seconds);
  if (!report.precision.empty()) {
    xml += fmt::format(R"(    <properties><property name="precision" value="{}"/></properties>)"
                       "\n",
                       escaped(report.precision));
  }
  for (const Result& result : report.results) xml += test_case(report.backend, result);
  return xml + "  </testsuite>\n";
}

}  // namespace

std::string junit(const std::vector<Report>& reports) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const Report& report : reports) xml += test_suite(report);
  return xml + "</testsuites>\n";
}

}  // namespace ferrule::conformance
