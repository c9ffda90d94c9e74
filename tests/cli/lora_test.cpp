// `ferrule finetune` and `ferrule perplexity`, on a tiny model.

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/run.hpp"
#include "support/files.hpp"

using namespace ferrule;
using test::check_contains;
using test::check_refused;
using test::read_file;

namespace lora_test {

using Arguments = std::vector<std::string>;
namespace fs = std::filesystem;

constexpr const char* kWeights = "adapter_model.safetensors";

std::vector<nlohmann::json> json_lines(Arguments arguments) {
  arguments.emplace_back("--json");
  const test::Outcome outcome = test::run_ferrule(arguments);
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.err);
  std::istringstream text(outcome.out);
  std::vector<nlohmann::json> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

struct Tuning {
  Tuning() {
    std::string lines;
    for (int number = 0; number < 20; ++number) {
      lines += R"({"messages": [{"role": "user", "content": ")" + std::to_string(number * number) +
               R"("}, {"role": "assistant", "content": "abc"}]})" + "\n";
    }
    data = folder.write("chats.jsonl", lines);
  }

  Arguments command(const std::string& out, const Arguments& more = {}) const {
    Arguments all{"finetune", model, "--data", data, "--out", folder.path() / out};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }
  std::string weights(const std::string& out) const {
    return read_file(folder.path() / out / kWeights);
  }

  test::TempDir folder;
  std::string model = test::source_dir() / "tests/language/fixtures/llama3";
  std::string data;
};

}  // namespace lora_test

BOOST_FIXTURE_TEST_SUITE(lora_test, lora_test::Tuning)

BOOST_AUTO_TEST_CASE(ten_steps_give_the_losses_of_peft) {
  // From tools/peers/lora_peft.py, with this data, the adapter of `--steps 0` and `--lr 0.01`.
  const std::vector<double> wanted{6.52386, 5.01668, 4.09630, 3.49709, 3.04093,
                                   2.68322, 2.42185, 2.23981, 2.10859, 2.02450};
  for (const std::string ending : {"", ".gguf"}) {
    Arguments arguments =
        command("out", {"--steps", "10", "--batch", "20", "--holdout", "0", "--lr", "0.01"});
    arguments[1] += ending;
    const auto lines = json_lines(arguments);
    for (size_t step = 0; step < wanted.size(); ++step) {
      BOOST_TEST(std::abs(lines.at(step)["loss"].get<double>() - wanted[step]) < 1e-4);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_adapter_of_the_gguf_file_serves_the_folder) {
  Arguments arguments = command("out", {"--steps", "30"});
  arguments[1] += ".gguf";
  const test::Outcome outcome = test::run_ferrule(arguments);
  check_contains(outcome.err, "18 examples to learn, and 2 held out");
  check_contains(outcome.out, "held-out loss before: ");
  check_contains(outcome.out, "held-out loss after: ");
  const auto loss_of = [&](const std::string& path, Arguments more) {
    more.insert(more.begin(), {"perplexity", path, data});
    const nlohmann::json result = json_lines(more).at(0);
    BOOST_TEST(result["tokens"] == 80);
    return std::log(result["perplexity"].get<double>());
  };
  const Arguments adapted{"--adapter", folder.path() / "out"};
  BOOST_TEST(loss_of(model, adapted) < loss_of(model, {}) / 2);
  BOOST_TEST(std::abs(loss_of(model, adapted) - loss_of(model + ".gguf", adapted)) < 1e-4);
}

BOOST_AUTO_TEST_CASE(a_stopped_run_leaves_a_checkpoint_to_resume) {
  for (const int signal : {SIGINT, SIGKILL}) {
    const auto endless = [&](Arguments more) {
      more.insert(more.end(), {"--steps", "1000000", "--json", "--checkpoint-every",
                               signal == SIGKILL ? "0" : "999"});
      return command(std::to_string(signal), more);
    };
    const auto stop_after = [&](const Arguments& more, const std::string& text) {
      return test::interrupt_ferrule(endless(more), signal, [&](const std::string& printed) {
        return printed.find(text) != printed.npos;
      });
    };
    BOOST_TEST_REQUIRE(stop_after({}, R"("step": 2,)").status == 128 + signal);
    check_refused(endless({"--resume", "--lr", "1"}), "another learning rate");
    const test::Outcome resumed = stop_after({"--resume"}, "}\n");
    check_contains(resumed.err, "resuming after step");
    BOOST_TEST(nlohmann::json::parse(resumed.out.substr(0, resumed.out.find('\n')))["step"] > 2);
  }
}

BOOST_AUTO_TEST_CASE(a_run_that_diverges_keeps_the_last_good_adapter) {
  json_lines(command("start", {"--steps", "0"}));
  json_lines(command("earlier", {"--steps", "1"}));
  const std::string earlier = weights("earlier");
  for (const char* out : {"new", "earlier"}) {
    const test::Outcome outcome = test::run_ferrule(command(out, {"--lr", "1e37"}));
    BOOST_TEST(outcome.status == 1);
    check_contains(outcome.err, "is not finite after step 1; the adapter of step 0 is in");
  }
  BOOST_CHECK(weights("new") == weights("start"));
  BOOST_CHECK(weights("earlier") == earlier);
  BOOST_CHECK(weights("earlier/last-good") == weights("start"));
}

BOOST_AUTO_TEST_CASE(the_plan_predicts_the_peak_and_a_budget_holds,
                     *boost::unit_test::label("memory")) {
  // A longer context makes the activations count.
  const std::string longer = folder.path() / "model";
  fs::copy(model, longer);
  const std::string config = read_file(model + "/config.json");
  folder.write("model/config.json",
               config.substr(0, config.rfind('}')) + R"(, "max_position_embeddings": 4096})");
  model = longer;
  data = folder.write("long.txt", std::string(4000, 'x'));
  const Arguments large{"--steps", "2", "--context", "4096"};
  const auto with = [&](Arguments more) {
    more.insert(more.end(), large.begin(), large.end());
    return command("out", more);
  };
  const auto planned = json_lines(with({"--plan"})).at(0)["peak_bytes"].get<size_t>();
  BOOST_TEST(!fs::exists(folder.path() / "out"));
  BOOST_TEST(test::run_ferrule(with({})).peak_bytes < planned);
  const size_t budget = planned - (size_t{1} << 20);
  const test::Outcome held = test::run_ferrule(with({"--memory-budget", std::to_string(budget)}));
  BOOST_TEST(held.status == 0, held.err);
  BOOST_TEST(held.err.find("with 0 of 2 blocks recomputed") == held.err.npos);
  BOOST_TEST(held.peak_bytes <= budget);
  check_refused(with({"--memory-budget", "10M"}), "but this run needs");
}

BOOST_AUTO_TEST_CASE(slips_cost_no_file) {
  check_refused(command("out", {"--context", "8"}), "line 1: the chat has");
  check_refused(command("chats.jsonl"), "this is a file");
  fs::create_symlink("nowhere", folder.path() / "link");
  check_refused(command("link"), "this is a link to nothing");
  check_refused({"finetune", model, "--data", data, "--out", model}, "holds a model");
  check_refused({"finetune", model, "--data", data}, "--out is required");
  BOOST_TEST(!fs::exists(folder.path() / "out"));
  json_lines(command("start", {"--steps", "0"}));
  check_refused(command("out", {"--adapter", folder.path() / "start", "--rank", "4"}),
                "its own rank");
}

BOOST_AUTO_TEST_SUITE_END()
