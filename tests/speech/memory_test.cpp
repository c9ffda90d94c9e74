#include <fstream>

#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace memory_test {

/// Writes a sparse file of bf16 zeros, and returns how many there are.
int64_t write_weights(const std::filesystem::path& path, const Json& tensors) {
  Json header;
  int64_t bytes = 0;
  for (const auto& [pattern, numbers] : tensors.items()) {
    const std::vector<int64_t> shape(numbers.begin() + 1, numbers.end());
    for (int layer = 0; layer < numbers[0]; ++layer) {
      std::string name = pattern;
      if (const size_t mark = name.find('#'); mark != name.npos)
        name.replace(mark, 1, std::to_string(layer));
      const int64_t end = bytes + 2 * Shape(shape).element_count();
      header[name] = {{"dtype", "BF16"}, {"shape", shape}, {"data_offsets", {bytes, end}}};
      bytes = end;
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t size = text.size();
  std::ofstream(path).write(reinterpret_cast<const char*>(&size), sizeof size) << text;
  std::filesystem::resize_file(path, sizeof size + size + bytes);
  return bytes / 2;
}

}  // namespace memory_test

BOOST_AUTO_TEST_SUITE(memory_test, *boost::unit_test::label("memory"))

BOOST_AUTO_TEST_CASE(the_real_shapes_are_planned_and_loaded_unread) {
  const Json models = fixture_json("real_shapes.json");
  for (const auto& [name, model] : models.items()) {
    BOOST_TEST_INFO_SCOPE(name);
    const bool speaks = name == "tts";
    const EditedModel folder(speaks ? "voxtral_tts" : "voxtral");
    folder.write(speaks ? "params.json" : "config.json", model["config"].dump());
    const int64_t parameters =
        write_weights(folder.path() / (speaks ? "consolidated.safetensors" : "model.safetensors"),
                      model["tensors"]);

    const Outcome plan = run_ferrule({"plan", folder.path(), "--json"});
    BOOST_REQUIRE_MESSAGE(plan.status == 0, plan.err);
    BOOST_TEST_MESSAGE(name << ": planned in " << plan.peak_bytes << " bytes: " << plan.out);
    BOOST_CHECK(Json::parse(plan.out)["parameters"] == parameters);
    BOOST_TEST(plan.peak_bytes < 64'000'000);

    const Context on = context("highway");
    if (speaks) {
      speech::Speaker::load(on, folder.path());
    } else {
      speech::Transcriber::load(on, folder.path());
    }
    BOOST_TEST(on.memory_statistics().materialized_placeholders == 0);
    BOOST_TEST(on.memory_statistics().peak_bytes < 16'000'000);
  }
}

BOOST_AUTO_TEST_CASE(memory_does_not_grow_with_a_recording) {
  const TempDir folder;
  const auto peak_for = [&](int copies) {
    const std::string path = write_sound(folder.path() / "long.wav",
                                         joined(std::vector(copies, samples_of(syllables()))));
    const Outcome outcome = run_ferrule({"transcribe", fixture("whisper"), path});
    BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    return outcome.peak_bytes;
  };
  // The longer one has 25 MB of samples more.
  const size_t shorter = peak_for(30);
  BOOST_TEST(peak_for(150) < shorter + 2'000'000);
}

BOOST_AUTO_TEST_SUITE_END()
