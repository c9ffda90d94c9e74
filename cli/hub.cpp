#include "hub.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/file.hpp"
#include "base/refuse.hpp"

namespace ferrule::cli {

std::string locate_model(const std::string& argument, ModelFormat format) {
  const char* python = secure_getenv("FERRULE_PYTHON");
  std::error_code unreachable;
  if (python == nullptr || std::filesystem::exists(argument, unreachable) || unreachable) {
    return argument;
  }

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: " + last_error());
  const File answer(ends[0]);
  const char* kind = format == ModelFormat::onnx ? "onnx" : "folder";
  const std::array<const char*, 7> words{python,          "-P", "-m", "_ferrule_host.hub", kind,
                                         argument.c_str()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, python, &actions, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) refuse("cannot run {}: {}", python, std::generic_category().message(error));

  // It prints the path, or else why there is none.
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(answer.descriptor(), block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return text;
  if (text.empty()) throw Error(fmt::format("{}: the download failed", argument));
  throw InputError(text);
}

}  // namespace ferrule::cli
