#include "device/instance.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>

namespace vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

/// Loaders and drivers have raced when instances came and went in several threads.
std::mutex loader_mutex;

/// The loader stays open, as plugins do.
PFN_vkGetInstanceProcAddr open_loader() {
  void* library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr;
  if (entry == nullptr) {
    const char* reason = dlerror();
    throw Failure(FERRULE_UNAVAILABLE,
                  std::string("the Vulkan loader is missing; install libvulkan1 (") +
                      (reason != nullptr ? reason : "no entry point") + ")");
  }
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

VKAPI_ATTR VkBool32 VKAPI_CALL forward_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                               VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                               const VkDebugUtilsMessengerCallbackDataEXT* data,
                                               void* log) {
  guarded(nullptr, [&] { (*static_cast<Log*>(log))(FERRULE_LOG_ERROR, data->pMessage); });
  return VK_FALSE;
}

}  // namespace

Instance::Instance(bool validate, Log log) : log_(log), find_(open_loader()) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Ferrule",
                                      .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                              VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  // The layer would keep a file of the shaders that it has passed, and not look at them again.
  const auto shader_cache = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT;
  const VkValidationFeaturesEXT validation{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                           .enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &synchronization,
                                           .disabledValidationFeatureCount = 1,
                                           .pDisabledValidationFeatures = &shader_cache};
  {
    const std::scoped_lock lock(loader_mutex);
    if (validate) {
      require_validation_layer();
      info.pNext = &validation;
      info.enabledLayerCount = 1;
      info.ppEnabledLayerNames = &kValidationLayer;
      info.enabledExtensionCount = extensions.size();
      info.ppEnabledExtensionNames = extensions.data();
    }
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(find("vkCreateInstance"));
    const VkResult result = create(&info, nullptr, &handle_);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER || result == VK_ERROR_INITIALIZATION_FAILED) {
      throw Failure(FERRULE_UNAVAILABLE,
                    "no Vulkan driver works here; install your GPU's, such as mesa-vulkan-drivers");
    }
    check(result, "vkCreateInstance");
  }
#define FIND_FUNCTION(name) vk.name = reinterpret_cast<PFN_vk##name>(find("vk" #name));
  INSTANCE_FUNCTIONS(FIND_FUNCTION)
#undef FIND_FUNCTION
  cleanup_.add([this] {
    const std::scoped_lock lock(loader_mutex);
    vk.DestroyInstance(handle_, nullptr);
  });
  if (!validate) return;

  const VkDebugUtilsMessengerCreateInfoEXT listener{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = forward_message,
      .pUserData = &log_};
  VkDebugUtilsMessengerEXT messenger{};
  check(vk.CreateDebugUtilsMessengerEXT(handle_, &listener, nullptr, &messenger),
        "vkCreateDebugUtilsMessengerEXT");
  cleanup_.add([=, this] { vk.DestroyDebugUtilsMessengerEXT(handle_, messenger, nullptr); });
}

void Instance::require_validation_layer() const {
  const auto list = reinterpret_cast<PFN_vkEnumerateInstanceLayerProperties>(
      find("vkEnumerateInstanceLayerProperties"));
  for (const VkLayerProperties& layer : enumerate(VkLayerProperties{}, list)) {
    if (std::string_view(layer.layerName) == kValidationLayer) return;
  }
  throw Failure(FERRULE_INVALID_ARGUMENT,
                "option 'validate' needs the validation layer; install vulkan-validationlayers");
}

std::vector<VkPhysicalDevice> Instance::physical_devices() const {
  const std::scoped_lock lock(loader_mutex);
  return enumerate(VkPhysicalDevice{}, vk.EnumeratePhysicalDevices, handle_);
}

}  // namespace vulkan
