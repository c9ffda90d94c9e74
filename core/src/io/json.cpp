#include "io/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "registry/spelling.hpp"
#include "support/refuse.hpp"

namespace ferrule::detail {
namespace {

constexpr size_t kMaxBytes = 100'000'000;
constexpr size_t kMaxDepth = 16;
constexpr size_t kMaxValues = 2'000'000;
constexpr size_t kMaxReasonLength = 200;

/// Receives the parser's events.
class Builder {
 public:
  using Kind = Json::Kind;

  explicit Builder(std::string_view subject) : subject_(subject) {}
  Json take() { return std::move(root_); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add({.kind = Kind::boolean, .integer = value ? 1 : 0}); }
  bool number_integer(int64_t value) {
    return add({.kind = Kind::integer, .integer = value, .real = static_cast<double>(value)});
  }
  bool number_unsigned(uint64_t value) {
    return value <= INT64_MAX ? number_integer(static_cast<int64_t>(value))
                              : number_float(static_cast<double>(value), {});
  }
  bool number_float(double value, const std::string& /*spelling*/) {
    return add({.kind = Kind::real, .real = value});
  }
  bool string(std::string& text) { return add({.kind = Kind::string, .text = std::move(text)}); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& name) {
    key_ = std::move(name);
    return true;
  }

  bool start_array(size_t /*count*/) { return open(Kind::array); }
  bool start_object(size_t /*count*/) { return open(Kind::object); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool end_object() {
    std::vector<std::string_view> keys;
    keys.reserve(open_.back()->items.size());
    for (const Json& member : open_.back()->items) keys.emplace_back(member.key);
    std::ranges::sort(keys);
    if (const auto repeated = std::ranges::adjacent_find(keys); repeated != keys.end()) {
      refuse(subject_, "the key {} appears twice", registry::in_quotes(*repeated));
    }
    return end_array();
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    refuse(subject_, "it is not valid JSON: {}", json_fault(error));
  }

 private:
  bool add(Json value) {
    if (++values_ > kMaxValues) refuse(subject_, "it holds more than {} values", kMaxValues);
    if (open_.empty()) {
      root_ = std::move(value);
    } else {
      if (open_.back()->kind == Kind::object) value.key.swap(key_);
      open_.back()->items.push_back(std::move(value));
    }
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == kMaxDepth) refuse(subject_, "it nests more than {} levels deep", kMaxDepth);
    add({.kind = kind});
    open_.push_back(open_.empty() ? &root_ : &open_.back()->items.back());
    return true;
  }

  std::string_view subject_;
  Json root_;
  std::vector<Json*> open_;
  std::string key_;
  size_t values_ = 0;
};

}  // namespace

const Json* Json::find(std::string_view name) const {
  if (kind != Kind::object) return nullptr;
  const auto found = std::ranges::find(items, name, &Json::key);
  return found != items.end() ? &*found : nullptr;
}

Json parse_json(std::string_view subject, std::string_view text) {
  if (text.size() > kMaxBytes) {
    refuse(subject, "it has {} bytes, and the limit is {}", text.size(), kMaxBytes);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    refuse(subject, "it is UTF-16; save it as UTF-8");
  }
  // The parser would take it for the end, and ignore the rest.
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) {
    refuse(subject, "it is not valid JSON: byte {} is zero", zero);
  }
  Builder builder(subject);
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return builder.take();
}

std::string_view json_fault(const std::exception& error) {
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(' ') + 1);
  return reason.substr(0, std::min(reason.find("; last read"), kMaxReasonLength));
}

std::string json_string(std::string_view subject, std::string_view text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    refuse(subject, "the text {} is not valid UTF-8",
           nlohmann::json(text.substr(0, kMaxReasonLength))
               .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
}

}  // namespace ferrule::detail
