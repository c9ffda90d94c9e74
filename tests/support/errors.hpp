#pragma once

#include <boost/test/unit_test.hpp>
#include <exception>
#include <string>

namespace ferrule::test {

template <class Action>
std::string error_from(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace ferrule::test

/// Checks that a statement throws, with a message that contains `text`.
#define CHECK_ERROR(statement, text)                                                \
  do {                                                                              \
    const std::string message_ = ::ferrule::test::error_from([&] { statement; });   \
    BOOST_CHECK_MESSAGE(message_.find(text) != std::string::npos,                   \
                        "expected \"" << (text) << "\" in \"" << message_ << "\""); \
  } while (false)
