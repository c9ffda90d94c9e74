#include "io/stored_type.hpp"

#include <cmath>
#include <cstring>
#include <utility>

#include "base/refuse.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "files are mapped as they are");

template <class From, class To>
void convert(std::string_view subject, std::span<const std::byte> stored,
             std::span<std::byte> converted) {
  for (size_t index = 0; index < stored.size() / sizeof(From); ++index) {
    From value;
    std::memcpy(&value, &stored[index * sizeof(From)], sizeof(From));
    const auto result = static_cast<To>(value);
    if constexpr (std::is_same_v<To, float>) {
      if (std::isinf(result) && !std::isinf(value)) {
        refuse("{}: element {} is {}, which does not fit in f32", subject, index, value);
      }
    } else if constexpr (std::is_same_v<To, int32_t>) {
      if (!std::in_range<To>(value)) {
        refuse("{}: element {} is {}, which does not fit in i32", subject, index, value);
      }
    }
    std::memcpy(&converted[index * sizeof(To)], &result, sizeof(To));
  }
}

std::vector<std::byte> swap_bytes(std::span<const std::byte> stored, int element_bytes) {
  std::vector<std::byte> swapped(stored.begin(), stored.end());
  for (auto element = swapped.begin(); element != swapped.end(); element += element_bytes) {
    std::reverse(element, element + element_bytes);
  }
  return swapped;
}

constexpr std::array kStoredTypes{
    StoredType{"f32", 32, DType::f32},
    StoredType{"f16", 16, DType::f16},
    StoredType{"bf16", 16, DType::bf16},
    StoredType{"i32", 32, DType::i32},
    StoredType{"i8", 8, DType::i8},
    StoredType{"u8", 8, DType::u8},
    StoredType{"f64", 64, DType::f32, convert<double, float>},
    StoredType{"i64", 64, DType::i32, convert<int64_t, int32_t>, DType::i64},
    StoredType{"u64", 64, DType::i32, convert<uint64_t, int32_t>},
    StoredType{"u32", 32, DType::i32, convert<uint32_t, int32_t>},
    StoredType{"i16", 16, DType::i32, convert<int16_t, int32_t>},
    StoredType{"u16", 16, DType::i32, convert<uint16_t, int32_t>},
    StoredType{"bool", 8, DType::u8, convert<uint8_t, bool>, DType::bool_},
    StoredType{"c64", 64},
    StoredType{"c128", 128},
    StoredType{"f8_e4m3", 8},
    StoredType{"f8_e5m2", 8},
    StoredType{"f8_e8m0", 8},
    StoredType{"f6_e2m3", 6},
    StoredType{"f6_e3m2", 6},
    StoredType{"f4", 4},
};

std::function<Tensor()> loader(const TensorFile::Entry& entry, const StoredType& type, DType dtype,
                               const Context& context, const std::shared_ptr<MappedFile>& file,
                               uint64_t offset, std::endian order) {
  const TensorSpec spec{entry.shape, dtype};
  const bool swaps = order != std::endian::native && type.bits > 8;
  // A bool is converted even to itself, since a file may hold any byte.
  const bool converts = type.convert != nullptr && dtype != DType::i64;
  if (!converts && !swaps) return [=] { return file->tensor(context, spec.shape, dtype, offset); };
  return [=, name = entry.name, size = entry.stored_bytes] {
    std::span<const std::byte> stored = file->bytes().subspan(offset, size);
    std::vector<std::byte> swapped;
    if (swaps) stored = swapped = swap_bytes(stored, type.bits / 8);
    if (!converts) return context.from_data(spec.shape, spec.dtype, stored);
    std::vector<std::byte> converted(byte_size(spec.shape, spec.dtype));
    type.convert(fmt::format("{}: {} tensor {}", file->path(), type.name, in_quotes(name)), stored,
                 converted);
    return context.from_data(spec.shape, spec.dtype, converted);
  };
}

}  // namespace

const StoredType* find_stored_type(std::string_view name) {
  const auto* found = std::ranges::find(kStoredTypes, name, &StoredType::name);
  return found != kStoredTypes.end() ? found : nullptr;
}

void bind_entry(TensorFile::Entry& entry, const StoredType& type, const Context& context,
                const std::shared_ptr<MappedFile>& file, uint64_t offset, std::endian order) {
  entry.stored_dtype = type.name;
  entry.dtype = type.dtype;
  if (type.dtype) entry.load = loader(entry, type, *type.dtype, context, file, offset, order);
  if (type.stored_dtype) {
    entry.load_stored = loader(entry, type, *type.stored_dtype, context, file, offset, order);
  }
}

}  // namespace ferrule::detail
