#pragma once

#include <boost/test/unit_test.hpp>
#include <map>

#include "device/meter.h"
#include "ferrule/language_model.hpp"
#include "ferrule/registry.hpp"
#include "support/backends.hpp"

namespace ferrule::test {

/// A device that has every op, with the reference behind it.
class MeteredDevice {
 public:
  Context open(std::map<std::string, std::string> options = {},
               const ContextOptions& settings = {}) {
    options["meter"] = std::to_string(reinterpret_cast<uintptr_t>(&meter));
    Registry registry = Registry::load();
    registry.backends.push_back({.name = "device",
                                 .candidates = {test_plugin("metered_device_plugin")},
                                 .options = {options.begin(), options.end()}});
    registry.chain = {"device", "reference"};
    return Context::from_registry(registry, settings);
  }

  /// What the device counts while `work` runs.
  template <class Work>
  Meter cost_of(const Work& work) {
    meter = {.held_bytes = meter.held_bytes, .bad_handles = meter.bad_handles};
    work();
    return meter;
  }

  void teardown() const {
    BOOST_TEST(meter.held_bytes == 0U);
    BOOST_TEST(meter.bad_handles == 0U);
  }

  Meter meter{};
};

inline std::vector<float> logits_after(language::Model& model, const std::vector<int32_t>& tokens) {
  return model.feed(model.context().from_data({std::ssize(tokens)}, tokens)).to_vector();
}

/// Caches ten tokens, the last of them singly, and returns the logits after them.
inline std::vector<float> warm_up(language::Model& model) {
  logits_after(model, {1, 2, 3, 4, 5, 6, 7, 8});
  logits_after(model, {9});
  return logits_after(model, {10});
}

}  // namespace ferrule::test
