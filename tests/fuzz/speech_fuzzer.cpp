// A recording, a voice from torch.save, or the settings of a speech model, which is then planned.
//
// An input is the index of one of kFiles, and that file's bytes.
#include <array>

#include "ferrule/speech.hpp"
#include "fuzz/harness.hpp"
#include "speaking/torch_file.hpp"
#include "support/files.hpp"

namespace ferrule::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFiles{"syllables.flac", "voxtral_tts/voice_embedding/casual_male.pt",
                            "whisper/config.json", "voxtral/config.json",
                            "voxtral_tts/params.json"};

fs::path fixture(const std::string& name) {
  return test::source_dir() / "tests/speech/fixtures" / name;
}

void plan_beside_weights(const fs::path& folder) {
  for (const char* name : {"model.safetensors", "consolidated.safetensors"}) {
    const fs::path weights = fixture(folder.filename()) / name;
    if (fs::exists(weights) && !fs::exists(folder / name))
      fs::create_symlink(weights, folder / name);
  }
  const language::ModelPlan plan =
      speech::plan(folder, {.context_length = folder.filename() == "whisper" ? 0 : 8});
  require(plan.peak_bytes > plan.weight_bytes, "the peak includes the weights");
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  inputs.reserve(kFiles.size());
  for (size_t index = 0; index < kFiles.size(); ++index) {
    inputs.push_back(static_cast<char>(index) + test::read_file(fixture(kFiles[index])));
  }
  for (const char* name : {"seed.wav", "seed.ogg", "seed.mp3"}) {
    speech::AudioWriter writer(scratch_folder() / name, 24'000);
    writer.write(std::vector(500, 0.1F));
    writer.commit();
    inputs.push_back('\0' + test::read_file(scratch_folder() / name));
  }
  return inputs;
}

void test_input(std::string_view bytes) {
  if (bytes.empty()) return;
  const fs::path file =
      scratch_file(kFiles[static_cast<uint8_t>(bytes[0]) % kFiles.size()], bytes.substr(1));
  if (file.extension() == ".json") return plan_beside_weights(file.parent_path());
  if (file.extension() == ".pt") {
    speech::read_torch_tensor(reference(), file).to_vector();
  } else {
    require(speech::Recording::open(file).read(0, 1).size() == 1, "a recording has samples");
  }
}

}  // namespace ferrule::fuzz

// libsndfile 1.2 loses this when it refuses a Vorbis header, and returns no handle to close.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:vorbis_info_init\n";
}
