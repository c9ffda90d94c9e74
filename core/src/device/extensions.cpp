#include "device/extensions.hpp"

#include <cstring>

#include "base/refuse.hpp"
#include "dispatch/backend.hpp"

namespace ferrule::detail {
namespace {

constexpr uint32_t kFewestProductBits = 8;
constexpr uint32_t kMostProductBits = 23;

Precision checked_precision(const FerrulePrecisionExtension& table, const FerrulePlugin& plugin,
                            const std::string& backend) {
  constexpr uint32_t kKnown = FERRULE_PRECISION_FLUSHES_DENORMALS | FERRULE_PRECISION_NO_FP64;
  // A newer plugin's flag widens nothing here.
  if ((table.flags & ~kKnown) != 0 && plugin.abi_minor <= FERRULE_ABI_MINOR) {
    refuse("backend {} declares the precision flags {:#x}, which its ABI version does not have",
           in_quotes(backend), table.flags & ~kKnown);
  }
  const uint32_t bits = table.product_bits;
  if (bits != 0 && (bits < kFewestProductBits || bits > kMostProductBits)) {
    refuse(
        "backend {} declares products of {} bits, but they must have from {} to {}, or 0 for f32",
        in_quotes(backend), bits, kFewestProductBits, kMostProductBits);
  }
  return {.flushes_denormals = (table.flags & FERRULE_PRECISION_FLUSHES_DENORMALS) != 0,
          .lacks_fp64 = (table.flags & FERRULE_PRECISION_NO_FP64) != 0,
          .product_bits = static_cast<int>(bits)};
}

}  // namespace

DeviceExtensions read_extensions(const FerrulePlugin& plugin, FerruleContext* context,
                                 const std::string& backend) {
  const auto read = [&]<class Table>(const char* id, Table& table, const auto& is_complete) {
    const auto* offered = static_cast<const Table*>(plugin.find_extension(context, id));
    if (offered == nullptr) return;
    if (offered->struct_size >= sizeof(Table)) table = *offered;
    if (table.struct_size != 0 && is_complete(table)) return;
    refuse(
        "the extension {} of backend {} needs its struct_size, and each member as "
        "plugin_device.h describes it",
        id, in_quotes(backend));
  };
  DeviceExtensions found;
  // A plugin of ABI 1.0 may have answered every id with the one table that it knew.
  if (plugin.find_extension == nullptr || plugin.abi_minor < 1) return found;
  read(FERRULE_DEVICE_EXTENSION, found.device,
       [](const auto& table) { return table.describe != nullptr; });
  read(FERRULE_CONSTANTS_EXTENSION, found.constants,
       [](const auto& table) { return table.prepare != nullptr; });
  read(FERRULE_TIMESTAMPS_EXTENSION, found.timestamps, [](const auto& table) {
    return table.capacity >= 2 && table.mark != nullptr && table.read != nullptr;
  });
  FerrulePrecisionExtension precision{};
  read(FERRULE_PRECISION_EXTENSION, precision, [](const auto&) { return true; });
  found.precision = checked_precision(precision, plugin, backend);
  return found;
}

DeviceInfo device_info(const FerruleDevice* device, const std::string& backend) {
  constexpr std::array kKinds{"other", "software", "integrated", "discrete"};
  if (device == nullptr || device->struct_size < sizeof(FerruleDevice) || device->name == nullptr) {
    throw Error(fmt::format("backend {} describes a device without its struct_size or its name",
                            in_quotes(backend)));
  }
  return {.index = device->index,
          .name = device->name,
          .kind = kKinds[device->kind < kKinds.size() ? device->kind : 0],
          .total_bytes = device->total_bytes,
          .free_bytes = device->free_bytes,
          .largest_allocation = device->largest_allocation};
}

std::vector<DeviceInfo> devices_of(const FerrulePlugin& plugin, const std::string& backend) {
  if (plugin.list_devices == nullptr) return {};
  struct Listing {
    const std::string& backend;
    std::vector<DeviceInfo> devices;
    std::exception_ptr failure;
  } listing{backend};
  const auto visit = [](void* argument, const FerruleDevice* device) noexcept {
    auto& self = *static_cast<Listing*>(argument);
    try {
      self.devices.push_back(device_info(device, self.backend));
    } catch (...) {
      self.failure = std::current_exception();
    }
  };
  ErrorBuffer error;
  const FerruleStatus status = plugin.list_devices(visit, &listing, error.get());
  if (status == FERRULE_UNAVAILABLE) throw UnavailableError(backend, error.reason(status));
  if (status != FERRULE_OK) error.raise(status, "list_devices", backend);
  if (listing.failure) std::rethrow_exception(listing.failure);
  return std::move(listing.devices);
}

}  // namespace ferrule::detail
