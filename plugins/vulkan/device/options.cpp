#include "device/options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <string_view>

#include "device/failure.hpp"

namespace vulkan {
namespace {

constexpr std::array<std::string_view, 6> kAbilityNames{
    "subgroups",      "dot_products",   "cooperative_matrices",
    "float_controls", "unified_memory", "import"};

[[noreturn]] void refuse(const FerruleOption& option, const std::string& advice) {
  throw Failure(FERRULE_INVALID_ARGUMENT,
                std::string("option '") + option.key + "' is '" + option.value + "'; " + advice);
}

uint64_t parse_size(const FerruleOption& option) {
  const std::string_view text = option.value;
  double number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  std::string unit(parsed.ptr, text.end());
  std::erase(unit, ' ');
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
  const size_t prefix = unit.empty() ? std::string::npos : std::string_view("KMGT").find(unit[0]);
  if (prefix != std::string::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
    unit.erase(0, unit.ends_with("IB") && unit.size() == 3 ? 2 : 1);
  }
  // A smaller one has lost its unit.
  constexpr double kLeastBytes = 16384;
  if (parsed.ec != std::errc() || !(unit.empty() || unit == "B") ||
      !(number >= kLeastBytes && number < 0x1p63)) {
    refuse(option, "give a size such as 512M or 1.5G, of 16K at least");
  }
  return static_cast<uint64_t>(number);
}

bool parse_flag(const FerruleOption& option) {
  const std::string_view text = option.value;
  if (text != "true" && text != "false") refuse(option, "use true or false");
  return text == "true";
}

std::set<Ability> parse_abilities(const FerruleOption& option) {
  std::string text = option.value;
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  std::set<Ability> abilities;
  for (std::string word; words >> word;) {
    std::string known = "all";
    bool found = false;
    for (size_t i = 0; i < kAbilityNames.size(); ++i) {
      known.append(", ").append(kAbilityNames[i]);
      if (word != "all" && word != kAbilityNames[i]) continue;
      abilities.insert(static_cast<Ability>(i));
      found = true;
    }
    if (!found) refuse(option, "list some of: " + known);
  }
  return abilities;
}

std::filesystem::path default_cache() {
  const auto folder = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value != nullptr && value[0] == '/' ? value : "");
  };
  if (const auto cache = folder("XDG_CACHE_HOME"); !cache.empty()) return cache / "ferrule/vulkan";
  if (const auto home = folder("HOME"); !home.empty()) return home / ".cache/ferrule/vulkan";
  return {};
}

}  // namespace

Options::Options(std::span<const FerruleOption> options) : cache(default_cache()) {
  for (const FerruleOption& option : options) {
    const std::string key = option.key;
    if (key == "device") {
      device = option.value;
    } else if (key == "memory") {
      memory = parse_size(option);
    } else if (key == "validate") {
      validate = parse_flag(option);
    } else if (key == "cache") {
      if (!parse_flag(option)) cache.clear();
    } else if (key == "disable") {
      disabled = parse_abilities(option);
    } else {
      throw Failure(FERRULE_INVALID_ARGUMENT,
                    "unknown option '" + key +
                        "'; the options are device, memory, cache, validate and disable");
    }
  }
}

}  // namespace vulkan
