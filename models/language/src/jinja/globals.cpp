#include <array>
#include <clocale>

#include "base/refuse.hpp"
#include "jinja/access.hpp"
#include "jinja/builtins.hpp"
#include "jinja/printing.hpp"

namespace ferrule::jinja {
namespace {

/// As Python's dict() takes them.
Entries take_entries(Arguments& arguments) {
  Entries entries;
  const Values given = arguments.take_positional();
  if (given.size() > 1) refuse("a call has too many arguments");
  for (const Value& source : given) {
    source.require_defined();
    Cursor pairs(source.dict() ? dict_view(source, ListKind::kItems) : source);
    while (const std::optional<Value> item = pairs.next()) {
      const Values pair = items_of(*item);
      if (pair.size() != 2) item->refuse_as("a key and a value");
      set_entry(entries, pair[0], pair[1]);
    }
  }
  for (const auto& [name, value] : arguments.take_named()) set_entry(entries, name, value);
  return entries;
}

class DictType : public Object {
 public:
  std::string_view type() const override { return "function"; }
  bool callable() const override { return true; }
  Value call(Arguments& arguments) override { return take_entries(arguments); }
  std::optional<Value> attribute(const Value& /*self*/, const Value& name) override {
    return name.text().view() == "fromkeys" ? find_method(Entries(), name) : std::nullopt;
  }
};

class Cycler : public Object {
 public:
  explicit Cycler(Value items) : Object(items.depth()), items_(std::move(items)) {
    if (!items_.truthy()) refuse("a cycler needs an item");
  }

  std::string_view type() const override { return "cycler"; }
  std::optional<Value> attribute(const Value& self, const Value& name) override {
    const std::string_view word = name.text().view();
    if (word == "current") return item(position_);
    if (word == "items") return items_;
    if (word == "pos") return position_ % length(items_);
    if (word == "next") {
      return make_function([this](const Value&, Arguments&) { return item(position_++); }, self);
    }
    if (word != "reset") return {};
    return make_function(
        [this](const Value&, Arguments&) {
          position_ = 0;
          return None{};
        },
        self);
  }

 private:
  Value item(size_t position) const { return items_.list()->items[position % length(items_)]; }

  Value items_;
  size_t position_ = 0;
};

Value make_range(const Value& /*self*/, Arguments& arguments) {
  // The sandbox's own limit.
  constexpr size_t kLongestRange = 100'000;
  int64_t start = 0;
  int64_t stop = arguments.take("stop").integer();
  if (const std::optional<Value> second = arguments.take_optional("stop")) {
    start = std::exchange(stop, second->integer());
  }
  const int64_t step = arguments.take("step", 1).integer();
  if (step == 0) refuse("the step of a range cannot be zero");
  Values items;
  while (step > 0 ? start < stop : start > stop) {
    if (items.size() == kLongestRange) refuse("a range has more than {} items", kLongestRange);
    items.emplace_back(start);
    if (__builtin_add_overflow(start, step, &start)) break;
  }
  return {std::move(items), ListKind::kRange};
}

Value make_joiner(const Value& /*self*/, Arguments& arguments) {
  return make_function(
      [used = false](const Value& separator, Arguments&) mutable {
        return std::exchange(used, true) ? separator : Value(Text());
      },
      arguments.take("sep", Text(", ")));
}

/// In English, whatever the program's locale is.
Text format_time(const Text& format, const std::tm& now) {
  static const locale_t kEnglish = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string_view view = format.view();
  Text out;
  size_t offset = 0;
  for (size_t found = 0; (found = find_bytes(view, "%", offset)) != Text::kEnd;) {
    out.append(format, offset, found - offset);
    offset = found + (view.substr(found + 1, 1).find_first_of("-_0^") == 0 ? 3 : 2);
    const std::string field(view.substr(found, offset - found));
    if (offset > view.size() || field.find_first_of("aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyYzZ%",
                                                    field.size() - 1) == Text::kEnd) {
      refuse("strftime_now: {} is not supported", in_quotes(field));
    }
    // Python's time has no zone.
    if (field.ends_with('z') || field.ends_with('Z')) continue;
    Budget::spend(8);
    std::array<char, 64> text{};
    out.append({text.data(), strftime_l(text.data(), text.size(), field.c_str(), &now, kEnglish)},
               format.origin(found));
  }
  return out.append(format, offset);
}

}  // namespace

std::optional<Value> Namespace::attribute(const Value& /*self*/, const Value& name) {
  const Value* found = find_entry(entries_, name);
  // The sandbox hides what looks private.
  if (found == nullptr || name.text().view().starts_with('_')) return {};
  return *found;
}

void Namespace::set(const Value& name, Value value) { set_entry(entries_, name, std::move(value)); }

Globals::~Globals() {
  for (const std::shared_ptr<Namespace>& space : namespaces_) space->clear();
}

std::optional<Value> Globals::find(std::string_view name) {
  if (name == "dict") return make<DictType>();
  if (name == "range") return make_function(make_range);
  if (name == "joiner") return make_function(make_joiner);
  if (name == "cycler") {
    return make_function([](const Value&, Arguments& arguments) {
      return make<Cycler>(Value(arguments.take_positional(), ListKind::kTuple));
    });
  }
  if (name == "namespace") {
    return make_function([this](const Value&, Arguments& arguments) {
      const std::shared_ptr<Namespace> space = namespaces_.emplace_back(make<Namespace>());
      for (const auto& [key, value] : take_entries(arguments)) space->set(key, value);
      return space;
    });
  }
  if (name == "strftime_now") {
    return make_function([this](const Value&, Arguments& arguments) {
      return format_time(arguments.take("format").text(), now_);
    });
  }
  if (name == "raise_exception") {
    return make_function([](const Value&, Arguments& arguments) -> Value {
      refuse("it refuses this chat: {}", shortened(to_text(arguments.take("message")).view()));
    });
  }
  if (name != "lipsum") return {};
  return make_function(
      [](const Value&, Arguments&) -> Value { refuse("lipsum is not supported"); });
}

}  // namespace ferrule::jinja
