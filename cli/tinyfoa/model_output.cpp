#include "tinyfoa/model_output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& path, const std::string& reason) {
  throw InputError(fmt::format("--out: cannot write {}: {}", path, reason));
}

void check_writable(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) refuse(path, error.message());
  if (fs::is_directory(status)) refuse(path, "it is a folder; name a file in it");
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) refuse(path, "it is not a regular file");
    if (access(path.c_str(), W_OK) != 0) refuse(path, "it is read-only");
  }

  // Permissions alone do not tell whether a folder takes new files.
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  std::string probe = folder / ".ferrule-XXXXXX";
  const int descriptor = mkstemp(probe.data());
  if (descriptor < 0) {
    error.assign(errno, std::generic_category());
    refuse(path, fmt::format("the folder {}: {}", folder.string(), error.message()));
  }
  unlink(probe.c_str());
  close(descriptor);
}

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
  const auto ends_path = [&](const char* ending) { return path.ends_with(ending); };
  const bool is_named_like_data =
      std::ranges::any_of(std::initializer_list<const char*>{"ubyte", ".gz", ".npy", ".bin", ".csv",
                                                             ".tsv", ".png", ".jpg", ".jpeg"},
                          ends_path);
  if (std::ranges::any_of(inputs, is_same_file) ||
      (is_named_like_data && !is_model(context, path))) {
    refuse(path, "it is a data file, which the model would replace");
  }
}

}  // namespace

ModelOutput::ModelOutput(const Context& context, std::string path,
                         const std::vector<std::string>& inputs)
    : path_(std::move(path)), checkpoint_(path_ + ".checkpoint") {
  for (const std::string& file : {path_, checkpoint_}) {
    check_writable(file);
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
  fmt::print(stderr,
             "note: moved an unfinished run's checkpoint to {}; to go on with that run, move it "
             "back and add --resume\n",
             printable(aside));
}

void ModelOutput::finish(const tinyfoa::Network& network) const {
  network.save(path_);
  fs::remove(checkpoint_);
  fmt::print(stderr, "saved: {} ({})\n", printable(path_), counted(fs::file_size(path_), "byte"));
}

}  // namespace ferrule::cli
