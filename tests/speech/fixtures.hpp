#pragma once

#include "base/json.hpp"
#include "cli/run.hpp"
#include "ferrule/speech.hpp"
#include "sounds.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/logits.hpp"

namespace ferrule::test {

using Tokens = std::vector<Token>;

/// A file that the scripts of this folder wrote.
inline std::string fixture(const std::string& name) {
  return source_dir() / "tests/speech/fixtures" / name;
}

inline Json fixture_json(const std::string& name) { return Json::parse(read_file(fixture(name))); }

inline speech::Recording syllables() { return speech::Recording::open(fixture("syllables.flac")); }

inline Samples samples_of(const speech::Recording& recording) {
  return recording.read(0, recording.size());
}

/// A copy of a fixture's folder, to be changed.
struct EditedModel : TempDir {
  explicit EditedModel(const std::string& name) {
    std::filesystem::copy(fixture(name), path(), std::filesystem::copy_options::recursive);
  }
  /// `pointer` is such as "/audio_config/hidden_size".
  std::string with(const std::string& file, const std::string& pointer, const Json& value) const {
    Json json = Json::parse(read_file(path() / file));
    json[Json::json_pointer(pointer)] = value;
    return write(file, json.dump()).parent_path();
  }
};

/// The one line of a command that must succeed.
inline Json run_json(std::vector<std::string> arguments) {
  arguments.emplace_back("--json");
  const Outcome outcome = run_ferrule(arguments);
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return Json::parse(outcome.out);
}

}  // namespace ferrule::test
