#pragma once

#include "base/json.hpp"
#include "jinja/interpreter.hpp"

namespace ferrule::test {

/// Small, so that a runaway template is stopped at once.
inline constexpr jinja::Limits kTightLimits{
    .steps = 200'000, .memory_bytes = 4 << 20, .output_bytes = 64 << 10};

/// At the start of Friday, 7 March 2031.
inline jinja::Text render_jinja(std::string_view source, const Json& variables = Json::object(),
                                const jinja::Limits& limits = kTightLimits) {
  const std::tm now{.tm_mday = 7, .tm_mon = 2, .tm_year = 131, .tm_wday = 5, .tm_yday = 65};
  const jinja::Value given = jinja::Value::from_json(variables, jinja::Origin::kInput);
  return jinja::render(jinja::parse(source), given.dict()->entries, now, limits);
}

}  // namespace ferrule::test
