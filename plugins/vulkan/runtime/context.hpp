#pragma once

#include <string>
#include <vector>

#include "runtime/stream.hpp"

struct FerruleContext {
  FerruleContext(const vulkan::Options& options, vulkan::Log log);

  vulkan::Stream stream;
  // What the host is shown.
  std::string target;
  FerruleDevice description{};
  FerrulePrecisionExtension precision{};
  std::vector<FerruleOption> variant_options;
  FerruleVariantsExtension variants{};
};

namespace vulkan {

const FerruleTensorOps* slot_table();
FerruleStatus supports(FerruleContext* context, const FerruleCall* call, uint64_t* workspace_bytes);
const void* find_extension(FerruleContext* context, const char* id);

}  // namespace vulkan
