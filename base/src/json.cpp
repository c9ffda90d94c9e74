#include "base/json.hpp"

#include <map>

#include "base/refuse.hpp"
#include "base/text_file.hpp"

namespace ferrule {

bool JsonBuilder::number_unsigned(uint64_t value) {
  return value <= INT64_MAX ? add(static_cast<int64_t>(value)) : add(static_cast<double>(value));
}

bool JsonBuilder::key(std::string& name) {
  levels_.back().keys.push_back(std::move(name));
  return true;
}

bool JsonBuilder::open() {
  constexpr size_t kMaxDepth = 64;
  if (levels_.size() == kMaxDepth) refuse("its values nest more than {} deep", kMaxDepth);
  levels_.emplace_back();
  return true;
}

bool JsonBuilder::add(Json value) {
  constexpr size_t kMaxValues = 2'000'000;
  if (++values_ > kMaxValues) refuse("it holds more than {} values", kMaxValues);
  (levels_.empty() ? root_ : levels_.back().values.emplace_back()) = std::move(value);
  return true;
}

bool JsonBuilder::end_array() {
  Json array(std::move(levels_.back().values));
  levels_.pop_back();
  return add(std::move(array));
}

// The library's own insertion searches all members, and copies them when it grows.
bool JsonBuilder::end_object() {
  Level level = std::move(levels_.back());
  levels_.pop_back();
  Json::object_t members;
  members.reserve(level.keys.size());
  std::map<std::string_view, Json*> places;
  for (size_t index = 0; index < level.keys.size(); ++index) {
    Json*& place = places[level.keys[index]];
    if (place != nullptr && repeated_ == RepeatedKeys::refuse) {
      refuse("the key {} appears twice", in_quotes(level.keys[index]));
    }
    if (place == nullptr) place = &members.emplace_back(level.keys[index], nullptr).second;
    *place = std::move(level.values[index]);
  }
  return add(std::move(members));
}

bool JsonBuilder::parse_error(size_t, const std::string&, const Json::exception& error) {
  // Without the library's error code, and its echo of the input, which may be any bytes.
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(' ') + 1);
  refuse("it is not valid JSON: {}", shortened(reason.substr(0, reason.find("; last read")), 200));
}

Json parse_json(std::string_view subject, std::string_view text) {
  constexpr size_t kMaxBytes = 100'000'000;
  if (text.size() > kMaxBytes) {
    refuse("{}: it has {} bytes, and the limit is {}", subject, text.size(), kMaxBytes);
  }
  // The parser would take a zero byte for the end, and ignore the rest.
  text = as_utf8(subject, text);
  JsonBuilder builder(JsonBuilder::RepeatedKeys::refuse);
  blame(subject, [&] {
    Json::sax_parse(text.begin(), text.end(), static_cast<Json::json_sax_t*>(&builder));
  });
  return builder.take();
}

Json read_json(const std::string& path, size_t most_bytes, JsonBuilder&& builder) {
  std::ifstream file = open_model_file(path, most_bytes);
  try {
    blame(path, [&] { Json::sax_parse(file, static_cast<Json::json_sax_t*>(&builder)); });
  } catch (const InputError&) {
    read_text(path, most_bytes);  // Its message has the remedy, if the encoding is the cause.
    throw;
  }
  return builder.take();
}

const Json& member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

}  // namespace ferrule
