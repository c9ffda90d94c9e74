#pragma once

#include <boost/test/unit_test.hpp>

#include "ferrule/tokenizer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ferrule::test {

using Tokens = std::vector<Token>;

/// A file that make_fixtures.py wrote.
inline std::string fixture(const std::string& name) {
  return source_dir() / "tests/tokenizer/fixtures" / name;
}

}  // namespace ferrule::test

#define CHECK_TOKENS(got, ...) \
  BOOST_TEST((got) == (::ferrule::test::Tokens __VA_ARGS__), boost::test_tools::per_element())
