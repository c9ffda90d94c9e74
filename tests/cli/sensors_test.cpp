#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <random>
#include <utility>

#include "train_data.hpp"

using namespace ferrule::test;

namespace sensors_test {

/// Rows of "time,subject,ax,ay,activity", 400 for each of a subject's three activities. These take
/// the same values, and differ only in their pace and their sense of turning.
std::string sensor_log(int subjects, unsigned seed) {
  std::mt19937 random(seed);
  const auto noise = [&] { return static_cast<double>(random() % 1000) / 2500 - 0.2; };
  std::string text = "time,subject,ax,ay,activity\n";
  int time = 0;
  for (int subject = 1; subject <= subjects; ++subject) {
    for (const auto& [activity, pace] :
         {std::pair{"stir", 0.3}, {"whisk", 1.1}, {"unwind", -0.3}}) {
      double angle = 15 * noise();
      for (int row = 0; row < 400; ++row) {
        angle += pace * (1 + noise());
        text += std::to_string(time += 20) + ",s" + std::to_string(subject);
        text += "," + std::to_string(std::cos(angle) + noise());
        text += "," + std::to_string(std::sin(angle) + noise()) + "," + activity + "\n";
      }
    }
  }
  return text;
}

struct Trained {
  TempDir folder;
  std::string model = folder.path() / "model.safetensors";
  Outcome training = succeed({"train", "--data", folder.write("log.csv", sensor_log(5, 1)),
                              "--window", "40", "--group", "subject", "--out", model, "--json"});
  Words rows = lines_of(sensor_log(1, 2));

  /// The new subject's rows from `first` on, counted from 1, with the header.
  std::string some_rows(size_t first, size_t count, const std::string& line_end = "\n") const {
    std::string text = rows[0] + line_end;
    for (size_t row = first; row < first + count; ++row) text += rows[row] + line_end;
    return text;
  }
};

}  // namespace sensors_test

BOOST_FIXTURE_TEST_SUITE(sensors_test, sensors_test::Trained)

BOOST_AUTO_TEST_CASE(a_model_keeps_its_window_for_every_command) {
  check_contains(training.err, "holding out 1 group for testing");
  check_contains(training.err, "228 training and 57 test samples");
  BOOST_TEST(accuracies(training).back() > 0.95);

  const std::string fresh = folder.write("new.csv", some_rows(1, 1200));
  const auto result = json_lines(succeed({"eval", model, "--data", fresh, "--json"})).at(0);
  BOOST_TEST(result.at("samples") == 57);
  BOOST_TEST(result.at("accuracy").get<double>() > 0.95);
  const auto answers = json_lines(succeed({"predict", model, fresh, "--json"}));
  BOOST_TEST(answers.size() == 57);
  BOOST_TEST(answers.at(19).at("source") == fresh + ":402-441");
  BOOST_TEST(answers.at(19).at("group") == "s1");
  BOOST_TEST(lines_of(succeed({"predict", model, fresh, "--hop", "40"}).out).size() == 30);
  check_contains(succeed({"train", "--from", model, "--data", fresh, "--epochs", "1"}).err,
                 "the last 20% of each class's windows for testing, and leaving out 3");
}

BOOST_AUTO_TEST_CASE(a_pipe_gives_the_answers_of_a_file) {
  const std::string text = "Kitchen trial\n\n" + some_rows(300, 250, "\r\n");
  const std::string file = folder.write("new.csv", text);
  auto expected = json_lines(succeed({"predict", model, file, "--json"}));
  for (auto& line : expected) {
    line["source"] = "stdin" + line["source"].get<std::string>().substr(file.size());
  }
  const Outcome piped = pipe_to_ferrule({"predict", model, "-", "--json"}, text);
  BOOST_TEST(expected.size() == 10);
  BOOST_TEST(json_lines(piped) == expected);
  check_contains(piped.err, "10 of its 250 rows fill no window");

  std::string bare;
  std::string widened;
  std::string scaled = "ax,ay\n";
  for (int row = 0; row < 60; ++row) {
    const std::string x = std::to_string(std::cos(1.1 * row));
    const std::string y = std::to_string(std::sin(1.1 * row));
    bare += x + "," + y + "\n";
    widened += x + "," + y + ",3.7,21.5\n";
    scaled += x + "e3," + y + "e3\n";
  }
  check_contains(pipe_to_ferrule({"predict", model, "/dev/stdin"}, bare).out, ":21-60\twhisk\t");
  check_contains(pipe_to_ferrule({"predict", model, "-"}, "75\n" + bare).out, ":22-61\twhisk\t");
  for (const auto& [input, cause] : {std::pair{scaled, "is on another scale"},
                                     {widened, "it has 4 columns, but the network reads 2"},
                                     {"ax,az\n1,2\n", "no column \"ay\""},
                                     {some_rows(1, 39), "no window of 40 rows fills"},
                                     {"", "it is empty"}}) {
    const Outcome outcome = pipe_to_ferrule({"predict", model, "-"}, input);
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(outcome.out.empty());
    check_contains(outcome.err, cause);
  }
  const Outcome damaged = pipe_to_ferrule({"predict", model, "-"}, bare + "1,ERR\n");
  BOOST_TEST(damaged.status == 2);
  BOOST_TEST(lines_of(damaged.out).size() == 2);
  check_contains(damaged.err, "line 61, column 2");
}

BOOST_AUTO_TEST_CASE(a_still_channel_gets_a_note_and_all_in_small_units_are_refused) {
  const auto tilts = [&](const std::string& x_unit, const std::string& y_unit) {
    std::string text = "ax,ay,label\n";
    for (int row = 0; row < 800; ++row) {
      const double level = row < 400 ? -1 : 1;
      text += std::to_string(level + 0.1 * std::cos(1.1 * row)) + x_unit + ",";
      text += std::to_string(level + 0.1 * std::sin(0.7 * row)) + y_unit;
      text += row < 400 ? ",down\n" : ",up\n";
    }
    return folder.write("tilts.csv", text);
  };
  succeed({"train", "--data", tilts("", ""), "--window", "40", "--epochs", "1", "--out", model});
  const auto log_in = [&](const std::string& x_unit, const std::string& y_unit) {
    return Words{"predict", model, tilts(x_unit, y_unit)};
  };
  check_contains(succeed(log_in("e-3", "")).err, "\"ax:min\" is at rest, or in other units");
  check_refused(log_in("e-3", "e-3"), "in no class so near 0");
}

BOOST_AUTO_TEST_CASE(each_answer_comes_before_the_next_row, *boost::unit_test::timeout(120)) {
  const std::string path = folder.path() / "fifo";
  BOOST_REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  const int fifo = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const auto send = [&](const std::string& text) {
    BOOST_REQUIRE(write(fifo, text.data(), text.size()) == std::ssize(text));
  };
  send(some_rows(1, 40, "\r"));
  bool has_sent_more = false;
  const Outcome outcome =
      interrupt_ferrule({"predict", model, path}, SIGKILL, [&](const std::string& shown) {
        if (shown.find(":2-41 (s1)\t") != shown.npos && !std::exchange(has_sent_more, true)) {
          send(some_rows(41, 20, "\r").substr(rows[0].size() + 1));
        }
        return shown.find(":22-61 (s1)\t") != shown.npos;
      });
  close(fifo);
  BOOST_TEST(outcome.status == 128 + SIGKILL);
  BOOST_TEST(lines_of(outcome.out).size() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
