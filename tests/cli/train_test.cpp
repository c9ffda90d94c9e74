#include "train_data.hpp"

using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(train_test, TrainData)

BOOST_AUTO_TEST_CASE(prints_a_json_line_for_each_layer) {
  const Outcome outcome =
      run_ferrule(command({"--layers", "3", "--epochs", "2", "--schedule", "freeze", "--backend",
                           "highway", "--strict", "--threads", "2", "--json"}));
  const std::vector<double> found = accuracies(outcome);
  BOOST_TEST(found.size() == 3);
  for (const double accuracy : found) BOOST_TEST((accuracy > 0.9 && accuracy <= 1));
  for (const char* part : {"backend: highway (", "; 2 threads"}) {
    check_contains(outcome.err, part);
  }
  BOOST_TEST(outcome.err.find_first_of("\r\033") == std::string::npos);
  BOOST_TEST(outcome.err.find("fallback") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(piped_progress_has_no_line_for_each_epoch) {
  const Outcome outcome = succeed(command({"--limit", "20", "--epochs", "500", "--json"}));
  double seconds = 0;
  for (const auto& layer : json_lines(outcome)) seconds += layer.at("train_seconds").get<double>();
  const auto is_progress = [](const std::string& line) { return line.starts_with("layer "); };
  BOOST_TEST(std::ranges::count_if(lines_of(outcome.err), is_progress) <= 1 + seconds / 2);
}

BOOST_AUTO_TEST_CASE(names_the_line_of_a_glitch) {
  const std::string table = results.write("t.csv", sensor_table(90) + "90,idle,65535,8,8\n");
  const Outcome outcome = succeed({"train", "--data", table, "--label", "state", "--ignore", "id",
                                   "--test", table, "--width", "64", "--json"});
  check_contains(outcome.err, "92: left out as a glitch: column \"x\" is 65535");
  BOOST_TEST(accuracies(outcome).at(1) > 0.98);
}

BOOST_AUTO_TEST_CASE(draws_a_bar_on_a_terminal,
                     *boost::unit_test::precondition(can_open_terminal)) {
  const Outcome outcome =
      run_ferrule(command({"--layers", "1", "--limit", "50", "--epochs", "1"}), true);
  BOOST_TEST(outcome.status == 0);
  check_contains(outcome.err, "50 training and 200 test samples");
  check_contains(outcome.err, "layer 1/1, epoch 1/1 [####");
  BOOST_TEST(outcome.out.starts_with("layer 1/1: test accuracy "));
}

BOOST_AUTO_TEST_CASE(one_line_of_configuration_swaps_the_provider) {
  // A run this short is far from perfect accuracy, so that agreement means something.
  const auto run = [&](const Words& choice) {
    Words words = command({"--limit", "40", "--epochs", "1", "--json"});
    words.insert(words.end(), choice.begin(), choice.end());
    return run_ferrule(words);
  };
  const Outcome usual = run({});
  const Outcome swapped = run({"--config", folder.write("one.toml", R"(chain = ["reference"])")});
  check_contains(usual.err, "backend: highway");
  check_contains(swapped.err, "backend: reference");
  BOOST_TEST(swapped.err.find("highway") == std::string::npos);
  BOOST_TEST(accuracies(usual).at(1) < 0.9);
  BOOST_TEST(accuracies(swapped) == accuracies(usual), boost::test_tools::per_element());
  BOOST_TEST((accuracies(run({"--seed", "1"})) != accuracies(usual)));
}

BOOST_AUTO_TEST_CASE(reports_fallbacks_and_strict_forbids_them) {
  const std::string chain = (build_dir() / "tests/plugins/libcli_idle.so").string() + ",reference";
  const Outcome lenient =
      run_ferrule(command({"--limit", "20", "--epochs", "1", "--backend", chain}));
  BOOST_TEST(lenient.status == 0);
  check_contains(lenient.err, "fallback: linear ran on reference in ");

  const Outcome strict = run_ferrule(command({"--backend", chain, "--strict"}));
  BOOST_TEST(strict.status == 1);
  check_contains(strict.err, "strict");
}

BOOST_AUTO_TEST_CASE(takes_files_in_place_of_a_folder) {
  const Outcome outcome =
      run_ferrule({"train", "--data", test, "--test", training, "--width", "8", "--json"});
  BOOST_TEST(accuracies(outcome).size() == 2);
  check_contains(outcome.err, "200 training and 600 test samples of shape [4, 4], in 4 classes");
}

BOOST_AUTO_TEST_CASE(names_a_missing_or_damaged_file) {
  check_refused({"train", "--data", folder.path() / "absent"}, "absent: No such file");
  folder.write(test, read_file(test).substr(0, 100));
  check_refused(command({}), test + ": it is truncated");
  std::filesystem::remove(test);
  check_refused(command({}), "the samples for these labels are missing");
}

BOOST_AUTO_TEST_CASE(profile_and_verify_report_on_standard_error) {
  const Outcome outcome =
      run_ferrule(command({"--epochs", "1", "--profile", "--verify", "--json"}));
  BOOST_TEST(accuracies(outcome).size() == 2);
  for (const char* part : {"fallbacks", "\nadam_step ", " highway ", "\ntotal ", "call agreed"}) {
    check_contains(outcome.err, part);
  }
}

BOOST_AUTO_TEST_CASE(holds_out_a_seeded_share_without_a_test_set) {
  const Words words{"train", "--data", training, "--width", "16", "--epochs", "1", "--json"};
  const Outcome usual = succeed(words + Words{"--out", model});
  check_contains(usual.err, "no test set, so holding out 20%");
  check_contains(usual.err, "480 training and 120 test samples");
  const std::string first = read_file(model);
  succeed(words + Words{"--out", model});
  BOOST_TEST((read_file(model) == first));

  check_contains(succeed(words + Words{"--holdout", "0.5", "--limit", "70"}).err,
                 "70 training and 300 test samples");
  const Outcome untested = succeed(words + Words{"--holdout", "0"});
  check_contains(untested.err, "600 training and 0 test samples");
  BOOST_TEST(json_lines(untested).at(1).at("test_accuracy").is_null());
}

BOOST_AUTO_TEST_CASE(fine_tunes_a_model_in_place) {
  succeed(command({"--layers", "3", "--limit", "20", "--epochs", "1", "--out", model}));
  const double before = accuracy_of(model);
  const Words tune{"train", "--data", folder.path(), "--from", model,
                   "--lr",  "1e-2",   "--batch",     "20",     "--json"};
  const std::vector<double> after =
      accuracies(run_ferrule(tune + Words{"--width", "48", "--epochs", "20", "--out", model}));
  BOOST_TEST(before < 0.8);
  BOOST_TEST(after.at(2) > 0.9);
  BOOST_TEST(accuracy_of(model) == after.at(2));

  for (const Words& flag : {Words{"--width", "64"}, Words{"--layers", "2"}, Words{"--arch", "lc"},
                            Words{"--channels", "48,48,48"}}) {
    check_refused(tune + flag, flag[0] + " contradicts --from, whose model is fc with widths 48,");
  }
}

BOOST_AUTO_TEST_CASE(no_decay_changes_the_training) {
  succeed(command({"--epochs", "1", "--out", model}));
  const std::string decayed = read_file(model);
  succeed(command({"--epochs", "1", "--out", model, "--no-decay"}));
  BOOST_TEST((read_file(model) != decayed));
}

BOOST_AUTO_TEST_CASE(refuses_flags_that_do_not_apply) {
  const Words words{"train", "--data", folder.path()};
  check_refused(words + Words{"--channels", "4"}, "--channels needs --arch lc");
  check_refused(words + Words{"--arch", "lc", "--width", "4"}, "--width needs --arch fc");
  check_refused(words + Words{"--arch", "lc", "--layers", "3", "--channels", "4,4"},
                "--layers is 3, but --channels lists 2 layers");
  check_refused(words + Words{"--resume"}, "--resume needs --out");
  check_refused(words + Words{"--test", test, "--holdout", "0.1"}, "give only one");
  check_refused(words + Words{"--test-labels-file", test}, "--test-labels-file needs --test");
  check_refused(words + Words{"--label", "kind"}, "--label");
  check_refused(words + Words{"--backend", "void", "--out", model}, "holds no values");
  for (const char* value : {"", "4,", "0", "4,x"}) {
    check_refused(words + Words{"--channels", value}, "--channels must be whole numbers");
  }
  for (const char* value : {"1", "-0.1", "20%", "nan"}) {
    check_refused(words + Words{"--holdout", value}, "--holdout must be at least 0 and below 1");
  }
  for (const char* value : {"0", "-1M", "M", "24Q", "1.2.3M", "99999999999T"}) {
    check_refused(words + Words{"--memory-budget", value}, "--memory-budget must be a size");
  }
}

BOOST_AUTO_TEST_CASE(refuses_a_bad_output_before_training) {
  std::filesystem::create_symlink("absent/model", folder.path() / "link");
  check_refused(command({"--out", folder.path() / "link"}), "--out: cannot write");
  check_refused(command({"--out", folder.path() / "absent/model"}), "absent: No such file");
  check_refused(command({"--out", folder.path()}), "it is a folder");
}

BOOST_AUTO_TEST_CASE(a_limit_on_sorted_data_still_meets_every_class) {
  std::string rows = "x,y,label\n";
  for (const char* row : {"1,0,a\n", "0,1,b\n", "0,0,c\n"}) {
    for (int copy = 0; copy < 60; ++copy) rows += row;
  }
  const std::string table = results.write("sorted.csv", rows);
  const Outcome outcome = succeed(
      {"train", "--data", table, "--test", table, "--limit", "50", "--width", "64", "--json"});
  check_contains(outcome.err, "--limit chooses 50 by seed 0");
  check_contains(outcome.err, "50 training and 180 test samples");
  BOOST_TEST(accuracies(outcome).at(1) == 1);

  const Outcome mixed = succeed(command({"--limit", "50", "--epochs", "1"}));
  BOOST_TEST(mixed.err.find("--limit") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_bad_scratch_folder_is_refused_before_training) {
  for (const std::string& scratch : {model, training}) {
    check_refused(command({"--scratch", scratch}), scratch + ": --scratch must be a folder");
  }
}

BOOST_AUTO_TEST_CASE(planning_ignores_a_registry_file_that_config_replaces) {
  const TempDir settings;
  setenv("FERRULE_CONFIG", settings.write("bad.toml", "bad = 1").c_str(), 1);
  const Outcome outcome =
      run_ferrule(command({"--plan", "--config", settings.write("good.toml", "threads = 1")}));
  unsetenv("FERRULE_CONFIG");
  BOOST_TEST(outcome.status == 0, outcome.err);
}

BOOST_AUTO_TEST_SUITE_END()
