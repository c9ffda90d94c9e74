#include "file/stored_tensor.hpp"

#include <array>
#include <filesystem>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "ferrule/ops.hpp"

namespace ferrule::onnx {
namespace {

namespace fs = std::filesystem;

struct ElementType {
  std::string_view onnx_name;
  /// Empty if it is ONNX's in lower case.
  std::string_view name;
  std::optional<DType> dtype;
};

// By number.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {"UNDEFINED"},
    {"FLOAT", "f32", DType::f32},
    {"UINT8", "u8", DType::u8},
    {"INT8", "i8", DType::i8},
    {"UINT16", "u16"},
    {"INT16", "i16"},
    {"INT32", "i32", DType::i32},
    {"INT64", "i64", DType::i64},
    {"STRING"},
    {"BOOL", "", DType::bool_},
    {"FLOAT16", "f16", DType::f16},
    {"DOUBLE", "f64"},
    {"UINT32", "u32"},
    {"UINT64", "u64"},
    {"COMPLEX64"},
    {"COMPLEX128"},
    {"BFLOAT16", "bf16", DType::bf16},
    {"FLOAT8E4M3FN"},
    {"FLOAT8E4M3FNUZ"},
    {"FLOAT8E5M2"},
    {"FLOAT8E5M2FNUZ"},
    {"UINT4"},
    {"INT4"},
    {"FLOAT4E2M1"},
    {"FLOAT8E8M0"},
    {"UINT2"},
    {"INT2"},
});

bool is_known(int64_t type) { return type >= 0 && type < std::ssize(kElementTypes); }

bool is_below(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

/// A link is followed. Hugging Face's cache has links to both files, so the folder that the model's
/// own link leads to counts too.
fs::path data_file(const std::string& model_path, const std::string& location) {
  const fs::path relative = fs::path(location).lexically_normal();
  const auto refuse_outside = [&] {
    refuse("its external data {} is outside the model's folder", in_quotes(location));
  };
  if (location.empty() || location.find('\0') != std::string::npos) {
    refuse("its external data names no file");
  }
  if (relative.is_absolute() || *relative.begin() == "..") refuse_outside();
  const fs::path folder = fs::absolute(model_path).parent_path();
  std::error_code error;
  fs::path file = fs::canonical(folder / relative, error);
  if (error) {
    refuse("cannot open its external data {}, which belongs beside the model: {}",
           in_quotes(location), error.message());
  }
  if (!is_below(file, fs::canonical(folder)) &&
      !is_below(file, fs::canonical(model_path).parent_path())) {
    refuse_outside();
  }
  if (!fs::is_regular_file(file)) refuse("its external data {} is no file", in_quotes(location));
  return file;
}

}  // namespace

std::optional<DType> dtype_for(int64_t type) {
  return is_known(type) ? kElementTypes[type].dtype : std::nullopt;
}

std::string type_name(int64_t type) {
  if (!is_known(type)) return fmt::format("number {}", type);
  const ElementType& known = kElementTypes[type];
  return known.name.empty() ? ascii_lower(known.onnx_name) : std::string(known.name);
}

std::string both_type_names(int64_t type) {
  if (!is_known(type)) return type_name(type);
  return fmt::format("{} ({})", type_name(type), kElementTypes[type].onnx_name);
}

Tensor StoredTensor::load(const Context& context) const {
  constexpr uint64_t kLeastMappedBytes = 4096;
  // A file's byte for true need not be 1.
  const DType dtype = *dtype_for(type);
  const DType stored = dtype == DType::bool_ ? DType::u8 : dtype;
  const std::string_view bytes = path.empty() ? decoded : inside;
  const bool is_copied = bytes.size() == size && (path.empty() || size < kLeastMappedBytes);
  return cast(is_copied ? context.from_data(shape, stored, std::as_bytes(std::span(bytes)))
                        : context.mapped(shape, stored, path, offset),
              dtype);
}

void locate_external_data(StoredTensor& tensor, const std::string& model_path,
                          const std::map<std::string, std::string>& keys) {
  const auto number = [&](const char* key, uint64_t otherwise) {
    if (!keys.contains(key)) return otherwise;
    const auto parsed = parse_number<uint64_t>(keys.at(key));
    if (!parsed) refuse("the {} of its external data is {}", key, in_quotes(keys.at(key)));
    return *parsed;
  };
  const std::string location = keys.contains("location") ? keys.at("location") : "";
  tensor.path = data_file(model_path, location);
  const std::optional<DType> dtype = dtype_for(tensor.type);
  tensor.inside = {};
  tensor.offset = number("offset", 0);
  tensor.size = number("length", dtype ? byte_size(tensor.shape, *dtype) : 0);
  const uint64_t available = fs::file_size(tensor.path);
  if (tensor.offset > available || tensor.size > available - tensor.offset) {
    refuse("it needs {} bytes at offset {} of {}, which has only {}", tensor.size, tensor.offset,
           in_quotes(location), available);
  }
}

}  // namespace ferrule::onnx
