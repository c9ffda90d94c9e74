#pragma once

#include "ferrule/io.hpp"
#include "ops/samples.hpp"
#include "support/files.hpp"

namespace ferrule::test {

/// What make_fixture.py wrote.
inline TensorFile from_pytorch(const Context& context) {
  return read_safetensors(context, source_dir() / "tests/nn/from_pytorch.safetensors");
}

/// Both sides round to f32 at each of a few dozen operations.
inline void check_close(const Tensor& got, const Tensor& wanted) {
  constexpr double kTolerance = 1e-5;
  const std::vector<float> values = wanted.to_vector();
  BOOST_TEST(got.shape() == wanted.shape());
  CHECK_VALUES(got, std::vector<double>(values.begin(), values.end()), kTolerance);
}

}  // namespace ferrule::test
