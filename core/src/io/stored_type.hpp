#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <string_view>

#include "ferrule/io.hpp"
#include "storage/mapped_file.hpp"

namespace ferrule::detail {

/// A little-endian element type that files hold, which Ferrule may lack.
struct StoredType {
  /// Fills `converted`. A value that does not fit is an error that starts with `subject`.
  using Convert = void (*)(std::string_view subject, std::span<const std::byte> stored,
                           std::span<std::byte> converted);

  /// Such as "f32" or "i64".
  std::string_view name;
  int bits;
  /// What it is read as, if anything.
  std::optional<DType> dtype;
  /// Null if the bytes are used as they are.
  Convert convert = nullptr;
  /// What TensorFile::stored_tensor gives, if that is not `dtype`.
  std::optional<DType> stored_dtype;
};

/// Null for an unknown name.
const StoredType* find_stored_type(std::string_view name);

/// Completes an entry that has a name, a shape and stored_bytes, which lie at `offset` in the file.
void bind_entry(TensorFile::Entry& entry, const StoredType& type, const Context& context,
                const std::shared_ptr<MappedFile>& file, uint64_t offset,
                std::endian order = std::endian::little);

}  // namespace ferrule::detail
