// A language model's settings, which then run two tokens on the void backend.
//
// An input is the header of a GGUF file, or the index of one of kFolders and its config.json. The
// next index stands before an adapter_config.json.
#include <array>

#include "ferrule/generation.hpp"
#include "ferrule/plan.hpp"
#include "fuzz/harness.hpp"
#include "support/files.hpp"

namespace ferrule::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFolders{"apertus", "gemma2", "gemma3",  "llama_biases", "mistral",
                              "qwen2",   "qwen3",  "smollm3", "ministral3"};
/// The fixtures' headers and weights are shorter than these.
constexpr size_t kHeaderBytes = 12'000;
constexpr size_t kWeightBytes = 100'000;

fs::path fixture(const std::string& name) {
  return test::source_dir() / "tests/language/fixtures" / name;
}

bool is_adapter(std::string_view bytes) {
  return !bytes.empty() && static_cast<uint8_t>(bytes[0]) == kFolders.size();
}

fs::path adapter_fixture() { return test::source_dir() / "tests/language/adapters/patterns"; }

fs::path write_adapter(std::string_view config) {
  const fs::path folder =
      fs::path(scratch_file("adapter/adapter_config.json", config)).parent_path();
  const fs::path weights = folder / "adapter_model.safetensors";
  if (!fs::exists(weights)) fs::create_symlink(adapter_fixture() / weights.filename(), weights);
  return folder;
}

fs::path write_model(std::string_view bytes) {
  if (bytes.empty() || bytes.starts_with("GGUF")) {
    const fs::path file = scratch_file("input.gguf", bytes);
    fs::resize_file(file, bytes.size() + kWeightBytes);
    return file;
  }
  const std::string name = kFolders[static_cast<uint8_t>(bytes[0]) % kFolders.size()];
  scratch_file(name + "/config.json", bytes.substr(1));
  const fs::path weights = scratch_folder() / name / "model.safetensors";
  if (!fs::exists(weights)) fs::create_symlink(fixture(name) / weights.filename(), weights);
  return weights.parent_path();
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  for (size_t index = 0; index < kFolders.size(); ++index) {
    const std::string name = kFolders[index];
    inputs.push_back(static_cast<char>(index) + test::read_file(fixture(name) / "config.json"));
    inputs.push_back(test::read_file(fixture(name + ".gguf")).substr(0, kHeaderBytes));
  }
  inputs.push_back(static_cast<char>(kFolders.size()) +
                   test::read_file(adapter_fixture() / "adapter_config.json"));
  return inputs;
}

void test_input(std::string_view bytes) {
  static const Planner planner;
  auto model = is_adapter(bytes)
                   ? language::Model::load(planner.context(), fixture("smollm3"),
                                           {.adapter = write_adapter(bytes.substr(1))})
                   : language::Model::load(planner.context(), write_model(bytes));
  const int64_t count = std::min<int64_t>(2, model.context_length());
  const Tensor logits = model.feed(planner.context().zeros({count}, DType::i32));
  require(logits.shape() == Shape{1, model.vocabulary_size()}, "each token has a logit");
  const language::Sampler sampler(language::generation_config(model).sampling);
}

}  // namespace ferrule::fuzz
