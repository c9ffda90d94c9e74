// What may happen to `generate` while it runs: Ctrl-C, and changes to the model's file.

#include <csignal>
#include <fstream>

#include "run.hpp"
#include "support/files.hpp"
#include "terminal.hpp"

using namespace ferrule::test;

namespace generate_running_test {

constexpr std::string_view kCtrlC = "\x03";
constexpr std::string_view kCtrlD = "\x04";

/// A model that rambles through every token until the terminal is full, and then waits for it.
struct Rambler {
  Rambler() {
    std::filesystem::copy(source_dir() / "tests/language/fixtures/llama3", folder.path());
    std::string config = read_file(folder.path() / "config.json");
    const std::string key = R"("max_position_embeddings": )";
    folder.write("config.json", config.insert(config.find(key) + key.size(), "1000"));
    // File times are coarse, and a write may soon follow.
    last_write_time(weights, last_write_time(weights) - std::chrono::hours(1));
  }

  Terminal start(std::vector<std::string> words) const {
    words.insert(words.begin(), {"generate", folder.path(), "--context", "1000000", "--ignore-eos",
                                 "--temperature", "100", "--top-k", "0", "--threads", "1"});
    return Terminal(words);
  }

  void change_weights(bool cuts) const {
    if (cuts) {
      resize_file(weights, 100);
    } else {
      std::fstream(weights, std::ios::in | std::ios::out).seekp(-64, std::ios::end)
          << std::string(64, '\0');
    }
  }

  TempDir folder;
  std::filesystem::path weights = folder.path() / "model.safetensors";
};

/// The line that names the backend comes before the model is loaded.
void wait_for_text(Terminal& terminal) {
  terminal.read_through("backend: ");
  terminal.read_through("\n");
  terminal.read_through("e");
}

}  // namespace generate_running_test

BOOST_AUTO_TEST_SUITE(generate_running_test, *boost::unit_test::precondition(can_open_terminal))

BOOST_AUTO_TEST_CASE(ctrl_c_stops_the_answer_and_not_the_chat) {
  const Rambler model;
  Terminal terminal = model.start({"--chat"});
  for (const char* message : {"hello\n", "again\n"}) {
    terminal.read_through("\n> ");
    terminal.type(message);
    terminal.read_through("e");
    terminal.type(kCtrlC);
    terminal.read_through("note: the answer was interrupted");
  }
  terminal.read_through("\n> ");
  terminal.type(kCtrlD);
  BOOST_TEST(terminal.status() == 0);
}

BOOST_AUTO_TEST_CASE(ctrl_c_ends_the_program_at_other_times) {
  const Rambler model;
  Terminal chat = model.start({"--chat", "--max-tokens", "2"});
  chat.read_through("\n> ");
  chat.type("hello\n");
  chat.read_through("generated: ");
  chat.read_through("\n> ");
  chat.type(kCtrlC);
  BOOST_TEST(chat.status() == 128 + SIGINT);

  Terminal text = model.start({"--prompt", "hello"});
  wait_for_text(text);
  text.type(kCtrlC);
  BOOST_TEST(text.status() == 128 + SIGINT);
}

BOOST_AUTO_TEST_CASE(a_model_that_changes_during_a_text_is_named) {
  for (const bool cuts : {false, true}) {
    const Rambler model;
    Terminal terminal = model.start({"--prompt", "hello"});
    wait_for_text(terminal);
    model.change_weights(cuts);
    terminal.read_through("ferrule: " + model.weights.string() + ": it was ");
    BOOST_TEST(terminal.status() == 2);
  }
}

BOOST_AUTO_TEST_CASE(a_model_that_changes_between_turns_ends_the_chat) {
  for (const bool cuts : {false, true}) {
    const Rambler model;
    Terminal terminal = model.start({"--chat", "--max-tokens", "20"});
    terminal.read_through("\n> ");
    terminal.type("hello\n");
    terminal.read_through("generated: ");
    terminal.read_through("\n> ");
    model.change_weights(cuts);
    terminal.type("again\n");
    const std::string answer = terminal.read_through("ferrule: ");
    BOOST_TEST(answer.substr(answer.find_first_not_of("\r\n")) == "ferrule: ");
    check_contains(terminal.read_to_end(),
                   model.weights.string() + (cuts ? ": it was cut short" : ": it was changed"));
    BOOST_TEST(terminal.status() == 2);
  }
}

BOOST_AUTO_TEST_SUITE_END()
