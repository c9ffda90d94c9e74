#include "tinyfoa/model_output.hpp"

#include <filesystem>

#include "base/atomic_file.hpp"
#include "ferrule/io.hpp"
#include "ferrule/plan.hpp"
#include "files.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

bool has_format(const std::string& path, std::string_view format) {
  try {
    const TensorFile file = read_safetensors(Planner().context(), path);
    const auto found = file.metadata().find("format");
    return found != file.metadata().end() && found->second == format;
  } catch (const InputError&) {
    return false;
  }
}

constexpr FileKind kModelFile{
    "a TinyFoA model", [](const std::string& path) { return has_format(path, "ferrule.tinyfoa"); }};
constexpr FileKind kCheckpointFile{"a TinyFoA checkpoint", [](const std::string& path) {
                                     return has_format(path, "ferrule.tinyfoa.checkpoint");
                                   }};

}  // namespace

ModelOutput::ModelOutput(std::string path)
    : path_(std::move(path)), checkpoint_(path_ + ".checkpoint") {
  check_replaceable("--out", path_, kModelFile);
  check_replaceable("--out", checkpoint_, kCheckpointFile);
}

void ModelOutput::lock() {
  model_lock_.emplace(path_);
  // Beginning a save removes what a killed one left, and this run may never need a checkpoint.
  const AtomicFile never_committed(checkpoint_);
}

void ModelOutput::finish(const tinyfoa::Network& network) const {
  // Hours may have passed since the path was checked.
  const std::string path = is_replaceable(path_, kModelFile) ? path_ : unused_name(path_ + ".new");
  network.save(path);
  if (is_replaceable(checkpoint_, kCheckpointFile)) fs::remove(checkpoint_);
  tell("saved: {} ({})\n", printable(path), counted(fs::file_size(path), "byte"));
  if (path != path_) {
    refuse_output("--out", path_,
                  "a file of another kind has appeared there; the model is in " + path);
  }
}

}  // namespace ferrule::cli
