#include <sys/resource.h>

#include "data/gzip_bytes.hpp"
#include "data/npy_bytes.hpp"
#include "train_data.hpp"

using namespace ferrule::test;
namespace fs = std::filesystem;

namespace resources_test {

// Writes then fail part of the way, as they do on a full disk.
constexpr Limit kSmallDisk{RLIMIT_FSIZE, 1000};

struct EarlierOutput : TrainData {
  /// A file of the kind that each flag may replace.
  static std::string earlier_like(const std::string& output) {
    if (output.ends_with(".xml")) return "<testsuites/>";
    if (output.ends_with(".npy")) return npy("<f4", "1,", "abcd");
    return read_file(source_dir() / "tests/compatibility/v1.0/fc_freeze.safetensors");
  }

  /// Checks for status 1, one message, and `output` as it was and alone in its folder.
  void check_survives(const std::string& output, const Words& words, Limit limit,
                      const std::string& cause) const {
    BOOST_TEST_INFO_SCOPE(cause);
    const std::string earlier = earlier_like(output);
    results.write(output, earlier);
    const Outcome outcome = run_ferrule_within(limit, words);
    BOOST_TEST(outcome.status == 1);
    BOOST_REQUIRE(!outcome.err.empty());
    BOOST_TEST(outcome.err.find("ferrule: ") == outcome.err.rfind("ferrule: "));
    check_contains(lines_of(outcome.err).back(), cause);
    BOOST_TEST(read_file(output) == earlier);
    BOOST_TEST(std::distance(fs::directory_iterator(results.path()), {}) == 1);
    fs::remove(output);
  }
};

}  // namespace resources_test

BOOST_FIXTURE_TEST_SUITE(resources_test, EarlierOutput)

BOOST_AUTO_TEST_CASE(a_full_disk_spares_each_kind_of_output) {
  const Words train = command({"--layers", "1", "--epochs", "1", "--out", model});
  check_survives(model, train, kSmallDisk, model + ": cannot write it: File too large");
  check_survives(model, train + Words{"--checkpoint-every", "0"}, kSmallDisk,
                 model + ".checkpoint: cannot write it: File too large");

  const std::string junit = results.path() / "results.xml";
  check_survives(junit, {"conformance", "void", "--only", "abs", "--json", "--junit", junit},
                 kSmallDisk, junit + ": cannot write it: File too large");

  const std::string logits = results.path() / "logits.npy";
  check_survives(logits,
                 {"generate", source_dir() / "tests/language/fixtures/llama3", "--prompt", "hello",
                  "--save-logits", logits},
                 kSmallDisk, logits + ": cannot write it: File too large");
}

BOOST_AUTO_TEST_CASE(a_full_scratch_folder_is_named) {
  folder.write(training, gzipped(read_file(training)));
  check_survives(model, command({"--out", model, "--scratch", results.path()}), kSmallDisk,
                 results.path().string() + ": cannot write a scratch file there: File too large");
}

BOOST_AUTO_TEST_CASE(results_that_cannot_be_printed_fail_the_run) {
  for (const Words& words : {Words{"backends"}, Words{"backends", "--json"}}) {
    const Outcome outcome = run_ferrule_within(kSmallDisk, words);
    BOOST_TEST(outcome.status == 1);
    check_contains(outcome.err, "cannot write the results to standard output");
  }
}

BOOST_AUTO_TEST_CASE(no_file_takes_the_place_of_a_closed_stream) {
  const std::string table = folder.write("t.csv", sensor_table(60));
  const std::string err = folder.path() / "err";
  BOOST_TEST(run_ferrule_into("", err, {"train", "--data", table, "--width", "16"}) == 1);
  check_contains(read_file(err), "cannot write the results to standard output");
}

BOOST_AUTO_TEST_CASE(progress_that_cannot_be_printed_does_not_cost_the_model) {
  for (const char* err : {"", "/dev/full"}) {
    BOOST_TEST(run_ferrule_into("/dev/null", err, command({"--epochs", "1", "--out", model})) == 0);
    BOOST_TEST(fs::remove(model));
  }
}

BOOST_AUTO_TEST_CASE(a_backend_is_not_blamed_for_the_limits_of_the_suite) {
  const std::string junit = results.path() / "results.xml";
  check_survives(junit, {"conformance", "reference", "--only", "abs", "--junit", junit}, kSmallDisk,
                 "bytes for its guard pages: File too large");
}

BOOST_AUTO_TEST_CASE(backends_are_listed_in_a_small_address_space,
                     *boost::unit_test::label("memory")) {
  BOOST_TEST(run_ferrule_within({RLIMIT_AS, 150 << 20}, {"backends"}).status == 0);
}

BOOST_AUTO_TEST_CASE(a_run_that_no_machine_could_hold_does_not_start) {
  check_survives(model,
                 {"train", "--data", test, "--arch", "lc", "--channels", "65536,65536", "--slices",
                  "1", "--out", model},
                 kSmallDisk, "out of memory: this run needs about");
  check_survives(
      model, {"train", "--data", test, "--width", "1048576", "--layers", "1024", "--out", model},
      kSmallDisk, "out of memory: the network alone needs about");
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_spares_the_model, *boost::unit_test::label("memory")) {
  check_survives(model,
                 {"train", "--data", test, "--layers", "1", "--width", "200000", "--threads", "1",
                  "--out", model},
                 {RLIMIT_DATA, 32 << 20}, "out of memory");
}

BOOST_AUTO_TEST_CASE(an_endless_prompt_is_refused) {
  check_refused({"tokenize", "model.gguf", "--prompt-file", "/dev/zero"},
                "/dev/zero: it is larger than the limit of 64 MiB");
}

BOOST_AUTO_TEST_SUITE_END()
