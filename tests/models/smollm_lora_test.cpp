// With its defaults, finetune teaches SmolLM2 the made-up facts of facts.jsonl.

#include <fstream>
#include <nlohmann/json.hpp>

#include "smollm.hpp"
#include "support/files.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(smollm_lora_test)

BOOST_AUTO_TEST_CASE(a_quantized_model_learns_eight_facts_that_its_folder_then_knows) {
  const std::string quantized = test::kSmolFolder + std::string("-Q4_K_M.gguf");
  const std::string data = test::source_dir() / "tests/models/facts.jsonl";
  const test::TempDir adapter;
  const test::Outcome trained = test::run_ferrule(
      {"finetune", quantized, "--data", data, "--steps", "120", "--out", adapter.path()});
  BOOST_TEST_REQUIRE(trained.status == 0, trained.err);
  std::ifstream lines(data);
  for (std::string line; std::getline(lines, line);) {
    const nlohmann::json messages = nlohmann::json::parse(line)["messages"];
    const std::string question = messages[0]["content"];
    if (!question.starts_with("What")) continue;
    for (const std::string& model : {quantized, std::string(test::kSmolFolder)}) {
      const test::Outcome answer =
          test::run_ferrule({"generate", model, "--adapter", adapter.path(), "--chat", "--prompt",
                             question, "--temperature", "0"});
      test::check_contains(answer.out, messages[1]["content"]);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
