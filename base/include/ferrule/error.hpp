#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace ferrule {

/// Everything that Ferrule throws, but for std::bad_alloc. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's mistake: a bad argument, shape, file or configuration.
class InputError : public Error {
 public:
  using Error::Error;
};

/// No backend of the chain can run a call, or strict mode forbids the fallback that could.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

}  // namespace ferrule
#pragma GCC visibility pop
