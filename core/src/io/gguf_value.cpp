#include <algorithm>
#include <array>
#include <utility>

#include "base/refuse.hpp"
#include "io/gguf_header.hpp"

namespace ferrule::detail::gguf {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t bytes;
};
// In the order of Type.
constexpr auto kTypes = std::to_array<TypeFacts>({{"u8", 1},
                                                  {"i8", 1},
                                                  {"u16", 2},
                                                  {"i16", 2},
                                                  {"u32", 4},
                                                  {"i32", 4},
                                                  {"f32", 4},
                                                  {"bool", 1},
                                                  {"text", 8},
                                                  {"array", 12},
                                                  {"u64", 8},
                                                  {"i64", 8},
                                                  {"f64", 8}});

bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
bool is_number(Type type) { return type != Type::text && type != Type::boolean; }

/// Calls `use` with an item that is not text, in its own C++ type.
template <class Use>
auto with_item(const Value& value, uint64_t index, const Use& use) {
  const std::string_view bytes = value.bytes.substr(index * item_bytes(value.type));
  switch (value.type) {
    case Type::i8:
      return use(load<int8_t>(bytes));
    case Type::u16:
      return use(load<uint16_t>(bytes));
    case Type::i16:
      return use(load<int16_t>(bytes));
    case Type::u32:
      return use(load<uint32_t>(bytes));
    case Type::i32:
      return use(load<int32_t>(bytes));
    case Type::u64:
      return use(load<uint64_t>(bytes));
    case Type::i64:
      return use(load<int64_t>(bytes));
    case Type::f32:
      return use(load<float>(bytes));
    case Type::f64:
      return use(load<double>(bytes));
    case Type::boolean:
      return use(load<uint8_t>(bytes) != 0);
    default:
      return use(load<uint8_t>(bytes));
  }
}

int64_t integer_at(const Value& value, uint64_t index) {
  return with_item(value, index, [&](auto item) {
    if constexpr (std::is_same_v<decltype(item), uint64_t>) {
      if (!std::in_range<int64_t>(item)) {
        refuse("{}: key {} holds {}, which is above 2^63 - 1", value.path, in_quotes(value.key),
               item);
      }
    }
    return static_cast<int64_t>(item);
  });
}

double real_at(const Value& value, uint64_t index) {
  return with_item(value, index, [](auto item) { return static_cast<double>(item); });
}

std::string_view take_text(std::string_view& bytes) {
  const std::string_view text = bytes.substr(sizeof(uint64_t), load<uint64_t>(bytes));
  bytes.remove_prefix(sizeof(uint64_t) + text.size());
  return text;
}

void require(bool fits, const Value& value, std::string_view wanted) {
  if (fits) return;
  refuse("{}: key {} holds {}{}, not {}", value.path, in_quotes(value.key),
         value.is_array ? "an array of " : "one ", name_of(value.type), wanted);
}

}  // namespace

std::string_view name_of(Type type) { return kTypes[static_cast<size_t>(type)].name; }
size_t item_bytes(Type type) { return kTypes[static_cast<size_t>(type)].bytes; }

int64_t Value::integer() const {
  require(!is_array && is_number(type) && !is_real(type), *this, "an integer");
  return integer_at(*this, 0);
}

double Value::real() const {
  require(!is_array && is_number(type), *this, "a number");
  return real_at(*this, 0);
}

bool Value::boolean() const {
  require(!is_array && type == Type::boolean, *this, "a boolean");
  return integer_at(*this, 0) != 0;
}

std::string_view Value::text() const {
  require(!is_array && type == Type::text, *this, "text");
  return bytes.substr(sizeof(uint64_t));
}

std::vector<int64_t> Value::integers() const {
  require(is_array && type != Type::text && !is_real(type), *this, "an array of integers");
  std::vector<int64_t> items(count);
  for (uint64_t index = 0; index < count; ++index) items[index] = integer_at(*this, index);
  return items;
}

std::vector<double> Value::reals() const {
  require(is_array && is_number(type), *this, "an array of numbers");
  std::vector<double> items(count);
  for (uint64_t index = 0; index < count; ++index) items[index] = real_at(*this, index);
  return items;
}

std::vector<std::string_view> Value::texts() const {
  require(is_array && type == Type::text, *this, "an array of text");
  std::vector<std::string_view> items(count);
  std::string_view rest = bytes;
  for (std::string_view& item : items) item = take_text(rest);
  return items;
}

std::string Value::summary() const {
  constexpr uint64_t kShownItems = 4;
  const auto number = [&](uint64_t index) {
    return with_item(*this, index, [](auto item) { return fmt::format("{}", item); });
  };
  std::string_view rest = bytes;
  if (!is_array) return type == Type::text ? std::string(take_text(rest)) : number(0);
  std::string shown = fmt::format("{}[{}]", name_of(type), count);
  for (uint64_t index = 0; index < std::min(count, kShownItems); ++index) {
    shown += index == 0 ? " " : ", ";
    shown += type == Type::text ? in_quotes(take_text(rest)) : number(index);
  }
  return count > kShownItems ? shown + ", ..." : shown;
}

}  // namespace ferrule::detail::gguf
