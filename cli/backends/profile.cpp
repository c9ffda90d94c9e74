#include "backends/profile.hpp"

#include <algorithm>

#include "ferrule/device.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

/// An op, or a function of a memory extension, which has bytes.
struct ProfileRow : OpStatistics {
  uint64_t bytes = 0;
};

std::vector<ProfileRow> profile_rows(const Context& context) {
  std::vector<ProfileRow> rows;
  for (const OpStatistics& entry : context.op_statistics()) rows.push_back({entry});
  for (const DeviceStatistics& device : device_statistics(context)) {
    const auto add = [&](const char* name, const Traffic& traffic) {
      rows.push_back({{name, device.backend, traffic.calls, 0, traffic.seconds}, traffic.bytes});
    };
    add("(upload)", device.uploads);
    add("(download)", device.downloads);
    add("(allocate)", device.allocations);
    add("(wait)", device.waits);
  }
  std::ranges::sort(rows, std::greater(), &OpStatistics::seconds);
  return rows;
}

}  // namespace

void report_profile(const Context& context) {
  std::vector<ProfileRow> rows = profile_rows(context);
  ProfileRow total{{.op = "total"}};
  size_t width = std::string_view("backend").size();
  for (ProfileRow& row : rows) {
    row.backend = printable(row.backend);
    total.calls += row.calls;
    total.fallbacks += row.fallbacks;
    total.seconds += row.seconds;
    total.flops += row.flops;
    width = std::max(width, row.backend.size());
  }
  rows.push_back(total);
  const auto bytes_cell = [](const auto& cell) { return fmt::format(" {:>14}", cell); };
  tell("{:<32} {:<{}} {:>9} {:>9} {:>10} {:>6} {:>8}{}\n", "op", "backend", width, "calls",
       "fallbacks", "ms", "share", "GFLOP/s",
       device_statistics(context).empty() ? "" : bytes_cell("bytes"));
  for (const ProfileRow& row : rows) {
    const bool timed = row.seconds > 0;
    tell("{:<32} {:<{}} {:>9} {:>9} {:>10.2f} {:>5.1f}% {:>8.1f}{}\n", row.op, row.backend, width,
         row.calls, row.fallbacks, row.seconds * 1e3, timed ? 100 * row.seconds / total.seconds : 0,
         timed ? row.flops / row.seconds / 1e9 : 0, row.bytes == 0 ? "" : bytes_cell(row.bytes));
  }
  for (const auto& [op, transfers] : fallback_costs(context)) {
    tell("fallback: {} moved {} in {}, which took {:.2f} ms\n", op,
         counted(transfers.bytes, "byte"), counted(transfers.calls, "transfer"),
         transfers.seconds * 1e3);
  }
}

}  // namespace ferrule::cli
