#pragma once

#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "ferrule/ferrule.hpp"

namespace ferrule::test {

inline constexpr std::array kComputingBackends{"reference", "highway"};

/// One backend alone, with no fallback.
inline Context context(const std::string& backend = "reference") {
  return Context::open({.chain = {backend}, .strict = true});
}

/// Each element needs |got - want| <= tolerance * (1 + |want|). NaN must meet NaN.
inline boost::test_tools::assertion_result has_values(const Tensor& tensor,
                                                      const std::vector<double>& wanted,
                                                      double tolerance = 0) {
  const Tape::Pause pause;
  std::vector<double> got;
  if (tensor.dtype() == DType::i32) {
    for (const int32_t value : tensor.to_vector<int32_t>()) got.push_back(value);
  } else {
    for (const float value : tensor.cast(DType::f32).to_vector()) got.push_back(value);
  }
  boost::test_tools::assertion_result result(false);
  if (got.size() != wanted.size()) {
    result.message() << tensor << " does not have " << wanted.size() << " elements";
    return result;
  }
  for (size_t index = 0; index < got.size(); ++index) {
    const double want =
        tensor.dtype() == DType::i32 ? wanted[index] : static_cast<float>(wanted[index]);
    const bool close =
        std::isfinite(want) && std::abs(got[index] - want) <= tolerance * (1 + std::abs(want));
    if (close || got[index] == want || (std::isnan(want) && std::isnan(got[index]))) continue;
    result.message() << "element " << index << " is " << got[index] << ", not " << want;
    return result;
  }
  return true;
}

}  // namespace ferrule::test

/// CHECK_VALUES(tensor, {1, 2, 3}), with an optional tolerance after the values.
#define CHECK_VALUES(...) BOOST_CHECK(::ferrule::test::has_values(__VA_ARGS__))
