
#include <cstdlib>
#include <utility>

#include "command.hpp"
#include "ferrule/registry.hpp"
#include "json_output.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

struct Availability {
  /// Only the name and the library, unless it loaded.
  BackendInfo info;
  std::optional<std::string> error;
};

std::string likeliest_library(const BackendEntry& entry) {
  for (const std::filesystem::path& candidate : entry.candidates) {
    std::error_code ignored;
    if (std::filesystem::exists(candidate, ignored)) return candidate;
  }
  return entry.candidates.empty() ? "" : entry.candidates.front().string();
}

// Each entry is opened alone, so that a broken one cannot hide the others.
Availability try_to_open(const Invocation& invocation, const BackendEntry& entry) {
  try {
    const Registry alone{.backends = {entry}, .chain = {entry.name}, .threads = 1};
    return {.info = invocation.open(alone).backends().front()};
  } catch (const Error& error) {
    return {.info = {.name = entry.name, .library = likeliest_library(entry)},
            .error = error.what()};
  }
}

Json describe(const Availability& status) {
  const BackendInfo& info = status.info;
  Json members{{"name", info.name},
               {"library", info.library},
               {"loaded", !status.error},
               {"error", status.error}};
  if (!status.error) {
    members.update({{"plugin_name", info.plugin_name},
                    {"version", info.version},
                    {"abi_version", info.abi_version},
                    {"target", info.target},
                    {"ops", info.ops}});
  }
  return members;
}

void print_as_json(const Registry& registry, const std::vector<Availability>& statuses) {
  const auto backends =
      map_to_vector(statuses, [](const auto& status) { return describe(status); });
  print_json({{"backends", backends}, {"chain", registry.chain}, {"routes", registry.routes}});
}

void print_field(const std::string& label, const std::string& value) {
  fmt::print("  {:<9}{}\n", label, printable(value));
}

void print_ops(const std::vector<std::string>& ops) {
  constexpr size_t kLineWidth = 68;
  std::string label = "ops";
  std::string line = fmt::format("({})", ops.size());
  for (const std::string& op : ops) {
    if (line.size() + 1 + op.size() > kLineWidth) {
      print_field(std::exchange(label, ""), std::exchange(line, op));
    } else {
      line += " " + op;
    }
  }
  print_field(label, line);
}

void print_text(const Registry& registry, const std::vector<Availability>& statuses) {
  for (const auto& [info, error] : statuses) {
    fmt::print("{}\n", printable(info.name));
    print_field("library", info.library);
    if (error) {
      print_field("failed", *error);
    } else {
      print_field("plugin",
                  fmt::format("{} {}, ABI {}", info.plugin_name, info.version, info.abi_version));
      if (!info.target.empty()) print_field("target", info.target);
      print_ops(info.ops);
    }
    fmt::print("\n");
  }
  fmt::print("chain: {}\n", printable(join(registry.chain, ", ")));
  for (const auto& [op, backend] : registry.routes) fmt::print("route: {} on {}\n", op, backend);
}

class Backends : public Command {
 public:
  std::string summary() const override { return "List the registered backends, and the chain"; }
  Flags unused_flags() const override { return {"--strict", "--threads", "--verify", "--profile"}; }

  ExitStatus run(Invocation& invocation) override {
    // No kernel runs here, and under `ulimit -v` OpenBLAS's idle threads would never let us exit.
    setenv("OPENBLAS_NUM_THREADS", "1", 0);
    const Registry registry = invocation.registry();
    const auto statuses =
        map_to_vector(registry.backends, std::bind_front(try_to_open, std::cref(invocation)));
    invocation.json() ? print_as_json(registry, statuses) : print_text(registry, statuses);

    try {
      invocation.open(registry);
    } catch (const Error& error) {
      refuse("the chain cannot be used: {}", error.what());
    }
    return ExitStatus::success;
  }
};

}  // namespace

std::unique_ptr<Command> backends_command() { return std::make_unique<Backends>(); }

}  // namespace ferrule::cli
