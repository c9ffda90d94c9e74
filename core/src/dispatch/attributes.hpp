#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "ferrule/plugin.h"

namespace ferrule::detail {

/// Any op's attribute struct, padded with zeros as the ABI promises.
class Attributes {
 public:
  constexpr Attributes() : words_{sizeof(FerruleNoAttrs)} {}
  template <class Struct>
    requires requires(Struct attrs) { attrs.struct_size; }
  Attributes(Struct attrs) {
    static_assert(std::is_trivially_copyable_v<Struct> && sizeof(Struct) <= sizeof(words_));
    attrs.struct_size = sizeof(Struct);
    // In pieces, which compile to a few vector stores and not to a slow string instruction.
    constexpr size_t kPiece = 64;
#pragma GCC unroll 4
    for (size_t done = 0; done < sizeof(words_); done += kPiece)
      std::memset(data() + done, 0, kPiece);
    std::memcpy(data(), &attrs, sizeof(Struct));
  }

  template <class Struct>
  Struct as() const {
    Struct attrs;
    std::memcpy(static_cast<void*>(&attrs), data(), sizeof(Struct));
    return attrs;
  }
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(words_.data()); }
  std::byte* data() { return reinterpret_cast<std::byte*>(words_.data()); }

 private:
  alignas(8) std::array<uint32_t, FERRULE_ATTRS_CAPACITY / sizeof(uint32_t)> words_;
};

inline const Attributes& no_attributes() {
  static constexpr Attributes kNone;
  return kNone;
}

/// One member of an attribute struct: `count` doubles, or `count` int64_t.
struct AttributeField {
  const char* name;
  size_t offset;
  size_t count;
  bool is_real;
  /// The minor ABI version that added it.
  int since_minor = 0;
};

#define FERRULE_FIELD(Struct, member, ...)                                                    \
  ::ferrule::detail::AttributeField {                                                         \
    #member, offsetof(Struct, member), sizeof(Struct::member) / 8,                            \
        std::is_same_v<std::remove_extent_t<decltype(Struct::member)>, double> __VA_OPT__(, ) \
            __VA_ARGS__                                                                       \
  }

/// False if a field that is newer than the plugin's minor version is not zero.
inline bool plugin_knows(std::span<const AttributeField> fields, const Attributes& attrs,
                         int plugin_minor) {
  for (const AttributeField& field : fields) {
    if (field.since_minor <= plugin_minor) continue;
    for (const std::byte byte : std::span(attrs.data() + field.offset, field.count * 8)) {
      if (byte != std::byte{0}) return false;
    }
  }
  return true;
}

}  // namespace ferrule::detail
