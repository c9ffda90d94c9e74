#include "tinyfoa/model_output.hpp"

#include <algorithm>
#include <filesystem>

#include "files.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

bool is_model(const Context& context, const std::string& path) {
  try {
    tinyfoa::Network::load(context, path);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void check_spares_inputs(const Context& context, const std::string& path,
                         const std::vector<std::string>& inputs) {
  if (!fs::exists(path)) return;
  const auto is_same_file = [&](const std::string& input) {
    std::error_code absent;
    return fs::equivalent(path, input, absent);
  };
  // Readers also open files that no flag names: those in a folder, and labels beside an array.
  const std::string name = ascii_lower(path);
  const auto ends_path = [&](const char* ending) { return name.ends_with(ending); };
  const bool is_named_like_data = std::ranges::any_of(
      std::initializer_list<const char*>{"ubyte", ".gz", ".npy", ".bin", ".csv", ".tsv", ".png",
                                         ".jpg", ".jpeg", ".gguf"},
      ends_path);
  if (std::ranges::any_of(inputs, is_same_file) ||
      (is_named_like_data && !is_model(context, path))) {
    refuse_output("--out", path, "it is a data file, which the model would replace");
  }
}

}  // namespace

ModelOutput::ModelOutput(const Context& context, std::string path,
                         const std::vector<std::string>& inputs)
    : path_(std::move(path)), checkpoint_(path_ + ".checkpoint") {
  for (const std::string& file : {path_, checkpoint_}) {
    check_writable("--out", file);
    check_spares_inputs(context, file, inputs);
  }
}

bool ModelOutput::has_checkpoint() const { return fs::exists(checkpoint_); }

void ModelOutput::set_checkpoint_aside() const {
  if (!has_checkpoint()) return;
  std::string aside = checkpoint_ + ".old";
  for (int number = 2; fs::exists(aside); ++number) {
    aside = fmt::format("{}.old.{}", checkpoint_, number);
  }
  fs::rename(checkpoint_, aside);
  tell(
      "note: moved an unfinished run's checkpoint to {}; to go on with that run, move it "
      "back and add --resume\n",
      printable(aside));
}

void ModelOutput::finish(const tinyfoa::Network& network) const {
  network.save(path_);
  fs::remove(checkpoint_);
  tell("saved: {} ({})\n", printable(path_), counted(fs::file_size(path_), "byte"));
}

}  // namespace ferrule::cli
