// An input is a registry file, which is laid over the installed one. No library is loaded.
#include <algorithm>

#include "base/quoting.hpp"
#include "fuzz/harness.hpp"
#include "registry/layers.hpp"
#include "registry/loader.hpp"

namespace ferrule::fuzz {
namespace {

Registry load(std::string_view bytes) {
  static const std::filesystem::path installed =
      scratch_file("installed/backends.toml", fixtures("../registry/backends.toml", "").front());
  try {
    return registry::load_registry(installed.parent_path(), scratch_file("input.toml", bytes), {});
  } catch (const InputError& error) {
    require(printable(error.what()) == error.what(), "a message is one line of text");
    throw;
  }
}

}  // namespace

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  const std::string plain =
      "version = 1\nchain = [\"mine\", 'void']\nthreads = 4\n\n[backends.mine]\n"
      "library = \"libs/../libmine.so\"\n\n[route]\nconv2d = \"highway\"\n";
  const std::string from_windows =
      "\xEF\xBB\xBF# caf\u00E9\r\n"
      "backends.x = {library = \"acme\", options = {k = \"\\u00e9\"}}\r\n";
  return {plain, from_windows,
          "[backends.highway.options]\na = 'avx2'\nb = 0x10\nc = -1.5e3\nd = true\n",
          "route.abs = 'x'\nbackends.x.library = '''libx.so.1'''\n"};
}

void test_input(std::string_view bytes) {
  const Registry loaded = load(bytes);
  const auto is_defined = [&](const std::string& name) {
    return std::ranges::count(loaded.backends, name, &BackendEntry::name) == 1;
  };
  require(loaded.threads >= 0 && loaded.threads <= 1024, "the threads are within their limit");
  require(!loaded.chain.empty() && std::ranges::all_of(loaded.chain, is_defined),
          "the chain has registered names");
  for (const auto& [op, backend] : loaded.routes) {
    require(registry::op_name(registry::op_id(op)) == op && is_defined(backend),
            "a route leads from an op to a registered name");
  }
  for (const BackendEntry& entry : loaded.backends) {
    require(!entry.candidates.empty() &&
                std::ranges::all_of(entry.candidates, &std::filesystem::path::is_absolute),
            "a library is never looked for in the current directory");
  }
}

}  // namespace ferrule::fuzz
