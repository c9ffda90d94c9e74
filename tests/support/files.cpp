#include "support/files.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace ferrule::test {

std::filesystem::path source_dir() { return FERRULE_SOURCE_DIR; }
std::filesystem::path build_dir() { return FERRULE_BUILD_DIR; }

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "ferrule-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::filesystem::path& name,
                                     std::string_view bytes) const {
  std::filesystem::path target = path_ / name;
  std::filesystem::create_directories(target.parent_path());
  if (!(std::ofstream(target, std::ios::binary) << bytes)) {
    throw std::runtime_error("cannot write " + target.string());
  }
  return target;
}

}  // namespace ferrule::test
