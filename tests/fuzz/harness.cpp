#include "fuzz/harness.hpp"

#include <set>
#include <stdexcept>

#include "support/files.hpp"

namespace ferrule::fuzz {
namespace {

namespace fs = std::filesystem;

const test::TempDir& scratch() {
  static const test::TempDir folder;
  return folder;
}

}  // namespace

const fs::path& scratch_folder() { return scratch().path(); }

std::string scratch_file(const std::string& name, std::string_view bytes) {
  return scratch().write(name, bytes);
}

std::vector<std::string> fixtures(const std::string& path, std::string_view suffix) {
  const fs::path root = test::source_dir() / "tests" / path;
  if (!fs::is_directory(root)) return {test::read_file(root)};
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (entry.path().string().ends_with(suffix)) files.insert(entry.path());
  }
  std::vector<std::string> contents;
  contents.reserve(files.size());
  for (const fs::path& file : files) contents.push_back(test::read_file(file));
  return contents;
}

const Context& reference() {
  static const Context context = Context::open({.chain = {"reference"}, .threads = 1});
  return context;
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("this does not hold: " + std::string(property));
}

bool accepts(std::string_view bytes) {
  try {
    test_input(bytes);
    return true;
  } catch (const InputError& error) {
    const std::string message = error.what();
    require(message.find(scratch_folder().string()) != std::string::npos,
            "the refusal names the file: " + message);
    return false;
  }
}

}  // namespace ferrule::fuzz
