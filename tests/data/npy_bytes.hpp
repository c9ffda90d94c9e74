#pragma once

#include <string>
#include <vector>

namespace ferrule::test {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A .npy file with a header of 128 bytes, followed by `data` as it is.
inline std::string npy(const std::string& dtype, const std::string& shape, const std::string& data,
                       const std::string& fortran_order = "False") {
  using namespace std::string_literals;
  std::string header = "{'descr': '" + dtype + "', 'fortran_order': " + fortran_order +
                       ", 'shape': (" + shape + "), }";
  header.resize(117, ' ');
  return "\x93NUMPY\x01\x00\x76\x00"s + header + "\n" + data;
}

}  // namespace ferrule::test
