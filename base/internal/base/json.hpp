#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

/// Members stay in the order written.
using Json = nlohmann::ordered_json;

/// Builds the tree from the parser's events. It refuses bad syntax, and input that is deep or large
/// enough to exhaust memory. A reader of a vocabulary overrides the events that it streams.
class JsonBuilder : public Json::json_sax_t {
 public:
  /// Settings keep the last of two members with one key, as Python does. Tensors must not.
  enum class RepeatedKeys { keep_last, refuse };
  explicit JsonBuilder(RepeatedKeys repeated = RepeatedKeys::keep_last) : repeated_(repeated) {}
  Json take() { return std::move(root_); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  /// Beyond 64 signed bits, a whole number becomes a float.
  bool number_unsigned(uint64_t value) override;
  bool number_float(double value, const std::string& /*spelling*/) override { return add(value); }
  bool string(std::string& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool key(std::string& name) override;
  bool start_object(size_t /*count*/) override { return open(); }
  bool end_object() override;
  bool start_array(size_t /*count*/) override { return open(); }
  bool end_array() override;
  bool parse_error(size_t position, const std::string& token,
                   const Json::exception& error) override;

 protected:
  struct Level {
    /// Empty in an array.
    std::vector<std::string> keys;
    Json::array_t values;
  };
  virtual bool add(Json value);
  /// The arrays and objects that have begun and not ended, from the outermost.
  std::vector<Level> levels_;
  /// How many the tree holds.
  size_t values_ = 0;

 private:
  bool open();

  RepeatedKeys repeated_;
  Json root_;
};

/// Refuses repeated keys. Errors start with `subject`.
Json parse_json(std::string_view subject, std::string_view text);
/// A file of a model's folder, which is read as a stream.
Json read_json(const std::string& path, size_t most_bytes, JsonBuilder&& builder = JsonBuilder());

/// An object's member, or null if it has none or is no object.
const Json& member(const Json& object, std::string_view key);

}  // namespace ferrule
