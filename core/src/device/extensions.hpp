#pragma once

#include "base/private_api.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/plugin_device.h"

namespace ferrule::detail {

/// The host's copies of what one context of a plugin offers from plugin_device.h. A table that it
/// lacks is all zeros.
struct DeviceExtensions {
  FerruleDeviceExtension device{};
  FerruleConstantsExtension constants{};
  FerruleTimestampsExtension timestamps{};
  Precision precision;
};

/// A table that is incomplete, or a precision that no device has, is an InputError.
FERRULE_PRIVATE_API DeviceExtensions read_extensions(const FerrulePlugin& plugin,
                                                     FerruleContext* context,
                                                     const std::string& backend);

/// Throws Error for a description that breaks the rules of plugin_device.h.
FERRULE_PRIVATE_API DeviceInfo device_info(const FerruleDevice* device, const std::string& backend);
/// As list_devices().
FERRULE_PRIVATE_API std::vector<DeviceInfo> devices_of(const FerrulePlugin& plugin,
                                                       const std::string& backend);

}  // namespace ferrule::detail
