#include "device/failure.hpp"

#include <array>

namespace vulkan {

void check(VkResult result, const char* function) {
  if (result >= VK_SUCCESS) return;
  const std::string where = std::string(" (in ") + function + ")";
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      throw Failure(FERRULE_OUT_OF_MEMORY, "the driver is out of the host's memory" + where);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      throw Failure(FERRULE_OUT_OF_MEMORY, "the device is out of memory" + where);
    case VK_ERROR_DEVICE_LOST:
      throw Failure(FERRULE_FAILED,
                    "the device was lost, and its tensors with it: the driver was reset, or the "
                    "GPU was removed; start again" +
                        where);
    default:
      throw Failure(FERRULE_FAILED, "the driver gave VkResult " + std::to_string(result) + where);
  }
}

std::string size_text(uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " bytes";
  auto size = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  while (size >= 1024) {
    size /= 1024;
    ++prefix;
  }
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %ciB", size, *prefix);
  return text.data();
}

}  // namespace vulkan
