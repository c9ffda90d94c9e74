#include <sys/resource.h>

#include <csignal>

#include "data/npy_bytes.hpp"
#include "train_data.hpp"

using namespace ferrule::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace outputs_test {

/// Another program's: one tensor of one byte.
std::string foreign_safetensors() {
  const std::string header =
      R"({"__metadata__":{"format":"pt"},"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})";
  return bytes_of(std::vector<uint64_t>{header.size()}) + header + "x";
}

Words save_logits() {
  return {"generate",     source_dir() / "tests/language/fixtures/llama3",
          "--prompt",     "hello",
          "--max-tokens", "1",
          "--save-logits"};
}

}  // namespace outputs_test

BOOST_FIXTURE_TEST_SUITE(outputs_test, TrainData)

BOOST_AUTO_TEST_CASE(each_flag_replaces_only_its_own_kind_whatever_the_name) {
  const std::vector<std::pair<Words, std::string>> flags{
      {command({"--epochs", "1", "--out"}), "out.safetensors"},
      {{"conformance", "void", "--only", "abs", "--junit"}, "out.xml"},
      {save_logits(), "out.npy"}};
  const Words others{"PK\3\4 a workbook"s, sensor_table(5), foreign_safetensors(),
                     "<?xml version=\"1.0\"?>\n<project/>", npy("<f4", "1, 1", "abcd")};
  for (const auto& [words, name] : flags) {
    BOOST_TEST_INFO_SCOPE(name);
    for (const std::string& other : others) {
      const std::string path = results.write(name, other);
      check_refused(words + Words{path}, "it would replace a file that is not");
      BOOST_TEST(read_file(path) == other);
    }
    // An empty file, as mktemp makes, and then the flag's own.
    const std::string path = results.write("any.csv", "");
    for (int time = 0; time < 2; ++time) succeed(words + Words{path});
    BOOST_TEST(fs::file_size(path) > 0);
  }
}

BOOST_AUTO_TEST_CASE(a_file_in_the_checkpoints_place_or_behind_a_link_is_spared) {
  const std::string checkpoint = results.write(model + ".checkpoint", foreign_safetensors());
  check_refused(command({"--out", model}), "not a TinyFoA checkpoint");
  check_refused(command({"--out", model, "--resume"}), "not a TinyFoA checkpoint");
  BOOST_TEST(read_file(checkpoint) == foreign_safetensors());
  fs::create_symlink(test, results.path() / "link");
  check_refused(command({"--out", results.path() / "link"}), "not a TinyFoA model");
}

BOOST_AUTO_TEST_CASE(a_second_run_is_refused_only_while_the_first_lives) {
  const std::string link = folder.path() / "link";
  fs::create_symlink(model, link);
  const auto try_others = [&](const std::string& shown) {
    if (shown.find("network: ") == std::string::npos) return false;
    for (const std::string& same :
         {model, link, (results.path() / "." / "model.safetensors").string()}) {
      check_refused(command({"--out", same}), "another run is writing it");
    }
    succeed(command({"--plan", "--out", model}));
    succeed(command({"--epochs", "1", "--out", model + "2"}));
    return true;
  };
  const Words endless = command({"--epochs", "100000000", "--threads", "1", "--out", model});
  BOOST_TEST(interrupt_ferrule(endless, SIGKILL, try_others).status == 128 + SIGKILL);
  succeed(command({"--epochs", "1", "--out", model}));
  BOOST_TEST(std::distance(fs::directory_iterator(results.path()), {}) == 2);
}

BOOST_AUTO_TEST_CASE(a_small_table_writes_nothing_larger_than_its_model) {
  const Words words{"train",   "--data",    results.write("t.csv", sensor_table(130)),
                    "--label", "state",     "--ignore",
                    "id",      "--threads", "1",
                    "--out",   model};
  // A checkpoint would have over 1 MB.
  const Outcome outcome = run_ferrule_within({RLIMIT_FSIZE, 100'000}, words);
  BOOST_TEST(outcome.status == 0, outcome.err);
}

BOOST_AUTO_TEST_SUITE_END()
