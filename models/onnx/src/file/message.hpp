#pragma once

#include <protozero/pbf_reader.hpp>
#include <string>
#include <vector>

#include "base/refuse.hpp"

namespace ferrule::onnx {

/// The fields of a protobuf message. protozero only asserts a field's wire type, so each getter
/// here checks it.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, past the last one if that was not read.
  bool next() {
    if (is_unread_) reader_.skip();
    is_unread_ = reader_.next();
    return is_unread_;
  }
  uint32_t field() const { return reader_.tag(); }

  int64_t integer() { return take(Wire::varint).get_int64(); }
  float real() { return take(Wire::fixed32).get_float(); }
  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }
  std::string text() { return std::string(bytes()); }
  Message message() { return Message(bytes()); }

  /// A repeated number may come alone or in a pack.
  bool is_pack() const { return reader_.wire_type() == Wire::length_delimited; }
  void append_to(std::vector<int64_t>& values) {
    if (!is_pack()) return values.push_back(integer());
    for (const int64_t value : take(Wire::length_delimited).get_packed_int64()) {
      values.push_back(value);
    }
  }
  void append_to(std::vector<float>& values) {
    if (!is_pack()) return values.push_back(real());
    const auto pack = take(Wire::length_delimited).get_packed_float();
    values.insert(values.end(), pack.begin(), pack.end());
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& take(Wire expected) {
    if (reader_.wire_type() != expected) {
      refuse("it is damaged, or no ONNX model: field {} has the wrong type", field());
    }
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace ferrule::onnx
