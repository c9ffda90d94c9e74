// The entry point. docs/vulkan.md has a map of the folders.
#include "runtime/context.hpp"

FerruleContext::FerruleContext(const vulkan::Options& options, vulkan::Log log)
    : stream(options, log) {
  const vulkan::Adapter& adapter = stream.device.adapter;
  target = adapter.properties.deviceName;

  precision = {.struct_size = sizeof precision, .flags = FERRULE_PRECISION_NO_FP64};
  if (!adapter.float_controls.denormals) precision.flags |= FERRULE_PRECISION_FLUSHES_DENORMALS;

  // The paths of the plainest device, with memory of its own.
  variant_options.push_back({"disable", "all"});
  variants = {sizeof variants, static_cast<uint32_t>(variant_options.size()),
              variant_options.data()};
}

namespace vulkan {
namespace {

FerruleStatus create(const FerruleCreateInfo* info, FerruleContext** context) {
  return guarded(info->error, [&] {
    *context = new FerruleContext(Options({info->options, info->option_count}), Log{info->host});
  });
}

FerruleStatus list_devices(FerruleDeviceVisitor visit, void* argument, FerruleError* error) {
  return guarded(error, [&] {
    const Instance instance(false, Log{});
    for (const Adapter& adapter : list_adapters(instance)) {
      const FerruleDevice device = adapter.describe();
      if (adapter.lacks.empty()) visit(argument, &device);
    }
  });
}

}  // namespace
}  // namespace vulkan

const FerrulePlugin* ferrule_plugin_entry(uint32_t /*host_major*/, uint32_t /*host_minor*/) {
  static const FerrulePlugin kPlugin{
      .struct_size = sizeof(FerrulePlugin),
      .abi_major = FERRULE_ABI_MAJOR,
      .abi_minor = FERRULE_ABI_MINOR,
      .name = "vulkan",
      .version = PLUGIN_VERSION,
      .ops = vulkan::slot_table(),
      .supports = vulkan::supports,
      .create = vulkan::create,
      .destroy = [](FerruleContext* context) { delete context; },
      .target = [](FerruleContext* context) { return context->target.c_str(); },
      .find_extension = vulkan::find_extension,
      .list_devices = vulkan::list_devices};
  return &kPlugin;
}
