#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A .npy file is a signature, a version, the length of its header, that header as a Python
// dictionary, and then the array's bytes.
namespace ferrule::detail {

struct NpyHeader {
  /// NumPy's name for the dtype, such as "<f4".
  std::string descriptor;
  bool fortran_order = false;
  std::vector<int64_t> shape;
  size_t data_start = 0;
};

/// Takes a whole file's bytes.
NpyHeader read_npy_header(const std::string& path, std::string_view bytes);
/// All that precedes the bytes of a row-major array.
std::string make_npy_header(std::string_view descriptor, const std::vector<int64_t>& shape);

}  // namespace ferrule::detail
