#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include "run.hpp"
#include "support/files.hpp"

using namespace ferrule::test;
using nlohmann::json;

BOOST_AUTO_TEST_SUITE(bench_test)

static std::string test_plugin(const std::string& name) {
  return build_dir() / "tests/plugins" / ("lib" + name + ".so");
}

BOOST_AUTO_TEST_CASE(each_backend_has_a_table_or_a_note) {
  const Outcome outcome =
      run_ferrule({"bench", "--backend", "highway,void," + test_plugin("cli_idle"), "--only",
                   "64x64x64,*/gelu/1e3", "--seconds", "0.001"});
  BOOST_TEST(outcome.status == 0, outcome.err);
  for (const char* part : {"FMA peak", "read bandwidth", "2 timed, 0 declined", "GFLOP/s", "GB/s",
                           "void: it holds no bytes", "0 timed, 2 declined", "lacks this op"}) {
    check_contains(outcome.out, part);
  }
}

BOOST_AUTO_TEST_CASE(a_backend_that_cannot_load_leaves_the_others_their_results) {
  const std::string missing = test_plugin("missing");
  const Outcome outcome = run_ferrule({"bench", missing, "reference", "--only", "*/abs/1e3",
                                       "--seconds", "0.001", "--threads", "1", "--json"});
  BOOST_TEST(outcome.status == 2);
  check_contains(outcome.err, "library not found; tried " + missing);
  const json report = json::parse(outcome.out);
  BOOST_TEST(report.at("machine").at("threads").get<int>() == 1);
  check_contains(report.at("backends").at(0).at("note"), "library not found");

  const json timed = report.at("backends").at(1).at("cases").at(0);
  BOOST_TEST(timed.at("status").get<std::string>() == "timed");
  const double bandwidth = report.at("machine").at("read_bytes_per_second");
  BOOST_TEST(
      timed.at("share").get<double>() == 8000 / timed.at("seconds").get<double>() / bandwidth,
      boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(lists_cases_and_refuses_bad_usage) {
  BOOST_TEST(run_ferrule({"bench", "--list", "--only", "training"}).out ==
             "training/cnn_step/1\ntraining/cnn_step/64\n");
  check_refused({"bench", "--only", "linaer"}, "no case matches \"linaer\"");
  check_refused({"bench", "higway"}, "highway");
  check_refused({"bench", test_plugin("missing"), "--json"}, "library not found");
  check_refused({"bench", "--seconds", "0"}, "--seconds must be");
}

BOOST_AUTO_TEST_SUITE_END()
