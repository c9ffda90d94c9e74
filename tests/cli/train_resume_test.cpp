#include <csignal>

#include "train_data.hpp"

using namespace ferrule::test;
namespace fs = std::filesystem;

namespace train_resume_test {

struct LongRun : TrainData {
  std::string checkpoint = model + ".checkpoint";
  Words words = command({"--layers", "3", "--epochs", "60", "--threads", "1", "--out", model});
  Words large{"train",    "--data", test,    "--width", "1500",
              "--epochs", "2",      "--out", model,     "--checkpoint-every",
              "0"};

  Outcome interrupt(const Words& arguments, int signal, const std::string& after) const {
    Outcome outcome = interrupt_ferrule(arguments, signal, [&](const std::string& shown) {
      // A kill leaves only what the clock has saved.
      return shown.find(after) != std::string::npos &&
             (signal != SIGKILL || fs::exists(checkpoint));
    });
    BOOST_TEST(outcome.status == 128 + signal);
    BOOST_REQUIRE(fs::exists(checkpoint) && !fs::exists(model));
    return outcome;
  }

  int64_t file_count() const { return std::distance(fs::directory_iterator(results.path()), {}); }
};

}  // namespace train_resume_test

BOOST_FIXTURE_TEST_SUITE(train_resume_test, LongRun)

BOOST_AUTO_TEST_CASE(a_broken_run_ends_as_an_unbroken_one) {
  const Words resume = words + Words{"--resume"};
  const Outcome unbroken = succeed(resume + Words{"--json"});
  check_contains(unbroken.err, "starting from the beginning");
  const std::string expected = read_file(model);

  std::signal(SIGHUP, SIG_DFL);
  for (const int signal : {SIGKILL, SIGINT, SIGTERM, SIGHUP}) {
    BOOST_TEST_INFO_SCOPE("signal " << signal);
    fs::remove(model);
    const Words clock = signal == SIGKILL ? Words{"--checkpoint-every", "0.002"} : Words{};
    const Outcome broken = interrupt(words + clock, signal, "layer 1/3: ");
    if (signal != SIGKILL) {
      check_contains(broken.err, "repeat the command with --resume");
      BOOST_TEST(file_count() == 1);
    }
    interrupt(resume, signal, "layer 2/3: ");

    const Outcome resumed = succeed(resume + Words{"--json"});
    check_contains(resumed.err, "resuming from " + checkpoint);
    BOOST_TEST(accuracies(resumed) == accuracies(unbroken), boost::test_tools::per_element());
    BOOST_TEST((read_file(model) == expected));
    BOOST_TEST(file_count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_signal_during_a_save_leaves_no_temporary_file_for_good) {
  const auto is_saving = [&](const std::string&) {
    return fs::exists(checkpoint) && file_count() > 1;
  };
  BOOST_TEST(interrupt_ferrule(large, SIGINT, is_saving).status == 128 + SIGINT);
  BOOST_TEST(file_count() == 1);

  const Words resume = large + Words{"--resume"};
  BOOST_TEST(interrupt_ferrule(resume, SIGKILL, is_saving).status == 128 + SIGKILL);
  succeed(resume);
  BOOST_TEST(file_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_kill_during_a_save_leaves_the_earlier_files_whole) {
  succeed(large);
  const std::string earlier = read_file(model);
  const auto is_saving = [&](const std::string&) {
    return fs::exists(checkpoint) && file_count() > 2;
  };
  BOOST_TEST(interrupt_ferrule(large, SIGKILL, is_saving).status == 128 + SIGKILL);
  BOOST_TEST((read_file(model) == earlier));
  fs::remove(model);
  check_contains(succeed(large + Words{"--resume"}).err, "resuming from");
  BOOST_TEST((read_file(model) == earlier));
}

BOOST_AUTO_TEST_CASE(an_earlier_checkpoint_is_never_lost) {
  interrupt(words, SIGINT, "layer 1/3: ");
  const std::string first = read_file(checkpoint);
  check_refused(words + Words{"--resume", "--seed", "1"}, "seed = 0, but this one has 1");
  check_refused(words + Words{"--memory-budget", "1M"}, "cannot be met");
  check_refused({"eval", checkpoint, "--data", test}, "checkpoint of an unfinished run");
  succeed(words + Words{"--plan"});
  BOOST_TEST((read_file(checkpoint) == first));

  check_contains(interrupt(words, SIGINT, "layer 1/3: ").err, checkpoint + ".old;");
  const std::string second = read_file(checkpoint);
  succeed(command({"--epochs", "1", "--out", model}));
  BOOST_TEST((read_file(checkpoint + ".old") == first));
  BOOST_TEST((read_file(checkpoint + ".old.2") == second));
  BOOST_TEST(!fs::exists(checkpoint));
}

// Today's rules would add a category, leave out a glitch, and fit a head to the twelve classes.
BOOST_AUTO_TEST_CASE(a_run_in_the_first_format_goes_on_by_its_own_rules) {
  const fs::path stored = source_dir() / "tests/cli/first_format";
  const std::string table = stored / "table.csv";
  results.write(checkpoint, read_file(stored / "table.checkpoint"));
  succeed({"train", "--data", table, "--holdout", "0", "--width", "8", "--epochs", "40", "--batch",
           "24", "--backend", "reference", "--out", model, "--resume"});
  const auto resumed = json_lines(run_ferrule({"predict", model, table, "--json"}));
  const auto unbroken =
      json_lines(run_ferrule({"predict", stored / "table.safetensors", table, "--json"}));
  BOOST_REQUIRE(resumed.size() == 72);
  for (size_t row = 0; row < resumed.size(); ++row) {
    BOOST_TEST(resumed[row].at("label") == unbroken.at(row).at("label"));
    BOOST_TEST(resumed[row].at("score").get<double>() == unbroken[row].at("score").get<double>(),
               boost::test_tools::tolerance(1e-3));
  }
}

BOOST_AUTO_TEST_SUITE_END()
