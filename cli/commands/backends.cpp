
#include <cstdlib>
#include <utility>

#include "command.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/registry.hpp"
#include "json_output.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

struct Availability {
  /// Only the name and the library, unless it loaded.
  BackendInfo info;
  std::optional<std::string> error;
  /// The error is that this machine lacks its device, driver or library.
  bool is_unavailable = false;
  bool is_optional = false;
  std::vector<DeviceInfo> devices;
  /// The index of the device that its options choose.
  std::optional<uint32_t> in_use;
  Precision precision;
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
  Availability status{.info = {.name = entry.name, .library = likeliest_library(entry)},
                      .is_optional = entry.optional};
  try {
    // First, so that an option that matches no device is shown beside those that there are.
    status.devices = list_devices(entry);
    const Context context =
        invocation.open({.backends = {entry}, .chain = {entry.name}, .threads = 1});
    status.info = context.backends().front();
    status.precision = precision_of(context);
    // The context's own description knows of any cap on its memory.
    if (const std::optional<DeviceInfo> own = device_of(context)) {
      status.in_use = own->index;
      std::erase_if(status.devices,
                    [&](const DeviceInfo& other) { return other.index == own->index; });
      status.devices.insert(
          std::ranges::lower_bound(status.devices, own->index, {}, &DeviceInfo::index), *own);
    }
  } catch (const UnavailableError& error) {
    status.error = error.reason();
    status.is_unavailable = true;
  } catch (const Error& error) {
    status.error = error.what();
  }
  return status;
}

Json describe(const Availability& status) {
  const BackendInfo& info = status.info;
  Json members{{"name", info.name},
               {"library", info.library},
               {"loaded", !status.error},
               {"error", status.error},
               {"unavailable", status.is_unavailable},
               {"optional", status.is_optional},
               {"devices", Json::array()}};
  for (const DeviceInfo& device : status.devices) {
    members["devices"].push_back({{"index", device.index},
                                  {"name", device.name},
                                  {"kind", device.kind},
                                  {"total_bytes", device.total_bytes},
                                  {"free_bytes", device.free_bytes},
                                  {"largest_allocation", device.largest_allocation},
                                  {"in_use", status.in_use == device.index}});
  }
  if (!status.error) {
    members.update({{"plugin_name", info.plugin_name},
                    {"version", info.version},
                    {"abi_version", info.abi_version},
                    {"target", info.target},
                    {"precision",
                     {{"flushes_denormals", status.precision.flushes_denormals},
                      {"no_fp64", status.precision.lacks_fp64},
                      {"product_bits", status.precision.product_bits}}},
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
  fmt::print("  {:<8} {}\n", label, printable(value));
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

void print_devices(const Availability& status) {
  for (const DeviceInfo& device : status.devices) {
    print_field("device", fmt::format("{}: {} ({}{})", device.index, device.name, device.kind,
                                      status.in_use == device.index ? ", in use" : ""));
    print_field("",
                fmt::format("   {} free of {}, largest allocation {}", mebibytes(device.free_bytes),
                            mebibytes(device.total_bytes), mebibytes(device.largest_allocation)));
  }
}

void print_text(const Registry& registry, const std::vector<Availability>& statuses) {
  for (const Availability& status : statuses) {
    const BackendInfo& info = status.info;
    fmt::print("{}{}\n", printable(info.name), status.is_optional ? " (optional)" : "");
    if (!info.library.empty()) print_field("library", info.library);
    if (status.error) {
      print_field(status.is_unavailable ? "status" : "failed",
                  (status.is_unavailable ? "unavailable: " : "") + *status.error);
      print_devices(status);
    } else {
      print_field("plugin",
                  fmt::format("{} {}, ABI {}", info.plugin_name, info.version, info.abi_version));
      if (!info.target.empty()) print_field("target", info.target);
      print_devices(status);
      if (status.precision != Precision{}) print_field("declares", to_string(status.precision));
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
