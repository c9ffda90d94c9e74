#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <numeric>

#include "ferrule/registry.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"
#include "vulkan/driver/driver.hpp"

namespace ferrule::test {

/// The vulkan backend on driver/, which the plugin finds by its soname once it is loaded.
class Machine {
 public:
  using Options = std::map<std::string, std::string>;

  Machine() {
    driver = {};
    setenv("XDG_CACHE_HOME", (build_dir() / "tests/vulkan/cache").c_str(), 1);
  }

  static Context open_exactly(const Options& options) {
    Registry registry = Registry::load();
    registry.backend("vulkan").options = {options.begin(), options.end()};
    return Context::from_registry(registry, {.chain = {"vulkan"}, .threads = 1, .strict = true});
  }

  static Context open(Options options = {}) {
    options.emplace("device", "0");
    return open_exactly(options);
  }

  /// Tensors that the host cannot map, and cached memory that is not coherent.
  void use_discrete_card() const {
    driver.gpus = {{"Card", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}};
    driver.memory_types = {kLocal, kVisible | kCoherent, kVisible | kCached};
  }

  void use_incoherent_chip() const {
    driver.gpus = {{"Chip", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU}};
    driver.memory_types = {kLocal | kVisible | kCached, kLocal | kVisible | kCoherent};
  }

  template <class Work>
  Driver::Counts cost_of(const Work& work) const {
    driver.counts = {};
    work();
    return driver.counts;
  }

  Driver& driver = *reinterpret_cast<decltype(&test_driver)>(
      dlsym(dlopen(TEST_DRIVER, RTLD_NOW | RTLD_LOCAL), "test_driver"))();

 private:
  static constexpr VkFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  static constexpr VkFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  static constexpr VkFlags kCoherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  static constexpr VkFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
};

/// `first`, `first + 1` and so on.
inline std::vector<int32_t> counting(int64_t count, int32_t first = 0) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace ferrule::test
