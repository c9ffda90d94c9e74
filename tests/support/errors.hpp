#pragma once

#include <boost/core/demangle.hpp>
#include <boost/test/unit_test.hpp>
#include <functional>
#include <string>

#include "ferrule/error.hpp"

namespace ferrule::test {

/// The message of what `action` throws. The type decides the command's exit status, so an exception
/// whose nearest public type is not `Expected` fails the test.
template <class Expected>
std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    const std::type_info& type =
        dynamic_cast<const InputError*>(&error) ? typeid(InputError) : typeid(error);
    BOOST_CHECK_MESSAGE(type == typeid(Expected),
                        "a " << boost::core::demangle(type.name()) << " was thrown, not a "
                             << boost::core::demangle(typeid(Expected).name()) << ": "
                             << error.what());
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace ferrule::test

/// Checks that a statement throws this type, with a message that contains `text`.
#define CHECK_ERROR(Type, statement, text)                                              \
  do {                                                                                  \
    BOOST_TEST_INFO("thrown at line " << __LINE__ << " of " __FILE__);                  \
    const std::string message_ = ::ferrule::test::error_from<Type>([&] { statement; }); \
    BOOST_CHECK_MESSAGE(message_.find(text) != std::string::npos,                       \
                        "expected \"" << (text) << "\" in \"" << message_ << "\"");     \
  } while (false)
