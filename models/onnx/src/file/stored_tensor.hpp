#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ferrule/context.hpp"

namespace ferrule::onnx {

// TensorProto.DataType
inline constexpr int64_t kFloatType = 1;
inline constexpr int64_t kInt64Type = 7;
std::optional<DType> dtype_for(int64_t type);
/// In the style of Ferrule's names, such as "f64".
std::string type_name(int64_t type);
/// With ONNX's name too, such as "f64 (DOUBLE)".
std::string both_type_names(int64_t type);

/// A TensorProto. If Ferrule has its dtype, its size has been checked against its shape.
struct StoredTensor {
  std::string name;
  int64_t type = 0;
  Shape shape;
  /// The file that has the elements as they are in memory. If there is none, they are `decoded`.
  std::string path;
  uint64_t offset = 0;
  uint64_t size = 0;
  /// Those bytes, if they are in the model's own file, for as long as that is open.
  std::string_view inside;
  std::string decoded;

  /// Mapped, unless it is small or had to be decoded.
  Tensor load(const Context& context) const;
};

/// Points the tensor at the bytes that its external_data names, which must be in a file below the
/// model's folder.
void locate_external_data(StoredTensor& tensor, const std::string& model_path,
                          const std::map<std::string, std::string>& keys);

}  // namespace ferrule::onnx
