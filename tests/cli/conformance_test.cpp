#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include "run.hpp"
#include "support/files.hpp"

using namespace ferrule::test;
using nlohmann::json;

namespace conformance_test {

constexpr const char* kOneCase = "abs/f32/tail_1";

std::string idle_plugin() { return build_dir() / "tests/plugins/libcli_idle.so"; }

}  // namespace conformance_test

BOOST_AUTO_TEST_SUITE(conformance_test)

BOOST_AUTO_TEST_CASE(a_backend_that_cannot_load_leaves_the_others_their_results) {
  const TempDir folder;
  const std::string missing = folder.path() / "libmissing.so";
  const std::string junit = folder.path() / "results.xml";
  const Outcome outcome = run_ferrule(
      {"conformance", missing, "reference", "--only", kOneCase, "--json", "--junit", junit});
  BOOST_TEST(outcome.status == 2);
  check_contains(outcome.err, "library not found; tried " + missing);
  const json backends = json::parse(outcome.out).at("backends");
  BOOST_TEST(backends.at(0).at("failed").get<int>() == 1);
  BOOST_TEST(backends.at(1).at("passed").get<int>() == 1);
  check_contains(read_file(junit), "library not found");

  check_refused({"conformance", missing, "--json", "--junit", junit}, "library not found");
  check_contains(read_file(junit), "library not found");
  BOOST_TEST(read_file(junit).find(kOneCase) == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_bad_junit_path_is_refused_before_the_run) {
  const TempDir folder;
  check_refused({"conformance", "reference", "--only", kOneCase, "--junit",
                 folder.path() / "absent/results.xml"},
                "--junit: cannot write");
}

BOOST_AUTO_TEST_CASE(junit_may_go_to_a_stream) {
  const auto status_with = [](const char* stream) {
    return run_ferrule({"conformance", "reference", "--only", kOneCase, "--junit", stream}).status;
  };
  BOOST_TEST(status_with("/dev/null") == 0);
  BOOST_TEST(status_with("/dev/full") == 1);

  const std::string out =
      run_ferrule({"conformance", "reference", "--only", kOneCase, "--junit", "/dev/stdout"}).out;
  check_contains(out, "1 passed");
  check_contains(out, "</testsuites>");
}

BOOST_AUTO_TEST_CASE(junit_replaces_only_a_report) {
  const TempDir folder;
  const std::string plugin = folder.write("libmine.so", "\177ELF");
  check_refused({"conformance", "--junit", plugin},
                "it would replace a file that is not a JUnit report");
  BOOST_TEST(read_file(plugin) == "\177ELF");
  check_refused({"conformance", "--junit", folder.write("pom.xml", "<?xml?>\n<project/>")},
                "not a JUnit report");
  const std::string report = folder.write("report", "<?xml?>\n<testsuites/>");
  run_ferrule({"conformance", "reference", "--only", kOneCase, "--junit", report});
  check_contains(read_file(report), "</testsuites>");
}

BOOST_AUTO_TEST_CASE(cases_are_found_in_capitals_and_through_links) {
  const TempDir folder;
  const auto stored = source_dir() / "tests/compatibility/v1.0/cases";
  std::filesystem::copy_file(stored / "abs_strided.safetensors", folder.path() / "A.SAFETENSORS");
  std::filesystem::create_directory_symlink(stored, folder.path() / "linked");
  const std::vector<std::string> words{"conformance", "reference", "--cases", folder.path()};
  check_contains(run_ferrule(words).out, "2 passed");
  std::filesystem::create_directory_symlink(".", folder.path() / "loop");
  check_refused(words, "cannot list its case files");
}

BOOST_AUTO_TEST_CASE(globs_between_commas_each_choose_cases) {
  const Outcome outcome = run_ferrule(
      {"conformance", "reference", "--only", "abs/f32/tail_1,neg/f32/tail_1", "--json"});
  BOOST_TEST(json::parse(outcome.out).at("backends").at(0).at("passed") == 2);
}

BOOST_AUTO_TEST_CASE(a_glob_that_matches_nothing_is_refused_by_name) {
  for (const char* globs : {"absolute", "neg,absolute"}) {
    check_refused({"conformance", "reference", "--only", globs},
                  "no case's op or name matches \"absolute\"");
  }
}

BOOST_AUTO_TEST_CASE(a_refusal_passes_alone_but_cannot_carry_an_idle_backend) {
  const TempDir folder;
  const auto write_case = [&](const std::string& name, const std::string& metadata) {
    const std::string header = R"({"__metadata__":{)" + metadata +
                               R"(},"in.0":{"dtype":"F32","shape":[0],"data_offsets":[0,0]}})";
    std::string length(8, 0);
    length[0] = static_cast<char>(header.size());
    return folder.write(name + ".safetensors", length + header);
  };
  const std::string refusal =
      write_case("refusal", R"("op":"clamp","attrs":"{\"min\":2,\"max\":1}","error":"true")");
  const Outcome alone = run_ferrule({"conformance", "reference", "--cases", refusal});
  BOOST_TEST(alone.status == 0, alone.out << alone.err);

  write_case("work", R"("op":"erf","error":"true")");  // declined
  const Outcome idle = run_ferrule({"conformance", idle_plugin(), "--cases", folder.path()});
  BOOST_TEST(idle.status == 1);
  check_contains(idle.out, "the backend executed no case");

  write_case("work", R"("op":"fft","error":"true")");
  check_refused({"conformance", "reference", "--cases", folder.path()}, R"(has no op "fft")");
}

BOOST_AUTO_TEST_CASE(a_range_of_cases_runs_from_its_first_through_its_last) {
  const Outcome outcome = run_ferrule({"conformance", "reference", "--from", "abs/f32/tail_2",
                                       "--through", "abs/f32/tail_4", "--json"});
  BOOST_TEST(json::parse(outcome.out).at("backends").at(0).at("passed") == 3);
  check_refused({"conformance", "reference", "--from", "abs/f32/tail_2", "--through", kOneCase},
                "--through: no case to run is named");
}

BOOST_AUTO_TEST_CASE(the_users_registry_cannot_change_what_is_right) {
  const TempDir folder;
  const std::string redefined =
      folder.write("redefined.toml", "[backends.reference]\nlibrary = \"" + idle_plugin() + "\"\n");
  setenv("FERRULE_CONFIG", redefined.c_str(), 1);
  const Outcome with_other_reference = run_ferrule({"conformance", "highway", "--only", kOneCase});
  setenv("FERRULE_CONFIG", (folder.path() / "absent.toml").c_str(), 1);
  const Outcome overridden = run_ferrule(
      {"conformance", "highway", "--only", kOneCase, "--config", folder.write("empty.toml", "")});
  unsetenv("FERRULE_CONFIG");
  BOOST_TEST(with_other_reference.status == 0, with_other_reference.out);
  BOOST_TEST(overridden.status == 0, overridden.err);
}

BOOST_AUTO_TEST_SUITE_END()
