#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

void add_argsort(Suite& suite) {
  const auto along = [](int64_t dim) -> detail::Attributes { return FerruleSortAttrs{.dim = dim}; };
  add_along_lines(suite, {.dtypes = kPlain, .attrs = along, .differentiable = false});
  // Reversing an ascending order would reverse its ties too.
  for (const DType dtype : kPlain) {
    suite.add(dtype, "descending", [=](Generator& generator) {
      Values values = generator.whole(90, {0, 5});
      for (int64_t copy = 0; copy < 2; ++copy) {
        for (const double special : special_values(dtype)) values.push_back(special);
      }
      return Sample{.attrs = FerruleSortAttrs{.dim = 0, .descending = 1},
                    .inputs = {generator.tensor({std::ssize(values)}, values)}};
    });
  }
}

const OpSamples kArgsort(FERRULE_OP_ARGSORT, add_argsort);

}  // namespace
}  // namespace ferrule::conformance
