#include <boost/test/unit_test.hpp>

#include "run.hpp"
#include "support/files.hpp"

using namespace ferrule::test;

BOOST_AUTO_TEST_SUITE(usage_test)

BOOST_AUTO_TEST_CASE(prints_the_version_and_help) {
  const Outcome version = run_ferrule({"--version"});
  BOOST_TEST(version.status == 0);
  BOOST_TEST(version.out == "ferrule " FERRULE_VERSION "\n");
  check_contains(run_ferrule({"--help"}).out, "backends");

  const Outcome help = run_ferrule({"train", "--help"});
  BOOST_TEST(help.status == 0);
  for (const char* part : {"--data", "--width N", "(default: 512)", "--strict"}) {
    check_contains(help.out, part);
  }
}

BOOST_AUTO_TEST_CASE(refuses_bad_usage) {
  check_refused({}, "no command was given; the commands are backends");
  check_refused({"trian"}, "unknown command \"trian\"");
  check_refused({"--json", "backends"}, "a command must come before --json");
  check_refused({"backends", "--fast"}, "--fast");
  check_refused({"backends", "train"}, "train");
  check_refused({"backends", "--threads"}, "--threads");
  check_refused({"predict", "model", ""}, "INPUT must be a path");
  check_refused(
      {"train", "--data", source_dir() / "tests/language/fixtures/llama3/model.safetensors"},
      "it is a file of tensors");
  check_refused({"train"}, "--data is required");
  check_refused({"backends", "--backend", "highway,"}, "--backend must be");
  check_refused({"backends", "--config", ""}, "--config must be a path");
  check_refused({"train", "--data", "x", "--schedule", "often"}, "freeze");
}

BOOST_AUTO_TEST_CASE(refuses_bad_numbers) {
  for (const std::string option :
       {"--layers", "--width", "--epochs", "--slices", "--batch", "--limit", "--threads"}) {
    for (const char* value : {"0", "-3", "1.5", "ten", "", "99999999999999999999"}) {
      check_refused({"train", "--data", "x", option, value},
                    option + " must be a whole number from 1 to");
    }
  }
  for (const char* value : {"0", "-1e-3", "nan", "inf", "1e999", "0,1"}) {
    check_refused({"train", "--data", "x", "--lr", value}, "--lr must be a finite number above 0");
  }
  check_refused({"train", "--data", "x", "--width", "1000000000"}, "from 1 to 1048576");
  check_refused({"train", "--data", "x", "--arch", "lc", "--channels", "8,2000000000"},
                "--channels must each be at most 1048576");
  check_refused({"train", "--data", "x", "--seed", "-1"}, "--seed must be a whole number from 0");
}

BOOST_AUTO_TEST_CASE(a_common_flag_without_effect_gets_a_note) {
  const std::string model = source_dir() / "tests/language/fixtures/llama3.gguf";
  for (std::vector<std::string> words : std::vector<std::vector<std::string>>{
           {"backends"},
           {"bench", "--list"},
           {"conformance", "reference", "--only", "abs/f32/tail_1"},
           {"inspect", model},
           {"plan", model},
           {"tokenize", model, "hello"}}) {
    BOOST_TEST(run_ferrule(words).err.find("no effect") == std::string::npos);
    words.insert(words.end(), {"--verify", "--profile"});
    const Outcome outcome = run_ferrule(words);
    BOOST_TEST(outcome.status == 0);
    check_contains(outcome.err, "note: --verify has no effect on `" + words[0] + "`\n");
    check_contains(outcome.err, "note: --profile has no effect on `" + words[0] + "`\n");
  }
}

BOOST_AUTO_TEST_SUITE_END()
