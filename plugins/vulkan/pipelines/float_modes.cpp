// A SPIR-V module is five words and then instructions, whose first word is length << 16 | opcode.
// Capabilities come first, and execution modes follow the entry point.
#include "pipelines/float_modes.hpp"

namespace vulkan {
namespace {

constexpr size_t kHeaderWords = 5;
constexpr uint32_t kOpEntryPoint = 15;
constexpr uint32_t kOpExecutionMode = 16;
constexpr uint32_t kOpCapability = 17;

struct Mode {
  uint32_t capability;
  uint32_t id;
};
constexpr Mode kDenormPreserve{4464, 4459};
constexpr Mode kSignedZeroInfNanPreserve{4466, 4461};
constexpr Mode kRoundingModeRte{4467, 4462};

void add_mode(std::vector<uint32_t>& words, Mode mode) {
  auto instruction = words.begin() + kHeaderWords;
  while ((*instruction & 0xffff) != kOpEntryPoint) instruction += *instruction >> 16;
  const uint32_t function = instruction[2];
  words.insert(instruction + (*instruction >> 16),
               {4 << 16 | kOpExecutionMode, function, mode.id, /*bits=*/32});
  words.insert(words.begin() + kHeaderWords, {2 << 16 | kOpCapability, mode.capability});
}

}  // namespace

std::vector<uint32_t> with_float_modes(Spirv module, const FloatControls& controls) {
  std::vector<uint32_t> words(module.begin(), module.end());
  if (controls.denormals) add_mode(words, kDenormPreserve);
  if (controls.special_values) add_mode(words, kSignedZeroInfNanPreserve);
  if (controls.round_to_even) add_mode(words, kRoundingModeRte);
  return words;
}

}  // namespace vulkan
