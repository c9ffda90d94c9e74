#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "base/machine.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "registry/layers.hpp"
#include "registry/loader.hpp"
#include "registry/locations.hpp"

namespace ferrule::registry {
namespace {

constexpr int64_t kFormatVersion = 1;

// TOML++ recurses once for each part of a dotted key, and keys nest across lines. These limits
// bound its stack.
std::string read_toml_text(const std::string& file) {
  constexpr size_t kMaxFileBytes = 65536;
  constexpr size_t kMaxLineBytes = 4096;
  constexpr ptrdiff_t kMaxDots = 2048;
  std::string text = read_text(file, kMaxFileBytes, "registry file");
  size_t number = 0;
  for (const std::string& line : split_text(text, '\n')) {
    ++number;
    if (line.find('\r') < line.size() - 1) {
      refuse("{}:{}: the line ends in CR alone; save the file with LF or CRLF line ends", file,
             number);
    }
    if (line.size() > kMaxLineBytes) {
      refuse("{}:{}: the line is longer than the limit of {} bytes", file, number, kMaxLineBytes);
    }
  }
  if (std::ranges::count(text, '.') > kMaxDots) {
    refuse("{}: it has more than the limit of {} dots", file, kMaxDots);
  }
  return text;
}

struct Setting {
  std::string key;
  const toml::node* value;
};

// TOML++ sorts keys by name, but backends and errors should come in the order of the file.
std::vector<Setting> in_file_order(const toml::table& table) {
  std::vector<Setting> settings;
  for (const auto& [key, value] : table) settings.push_back({std::string(key.str()), &value});
  std::sort(settings.begin(), settings.end(), [](const Setting& left, const Setting& right) {
    return left.value->source().begin < right.value->source().begin;
  });
  return settings;
}

class LayerReader {
 public:
  LayerReader(std::filesystem::path file, Layers& layers)
      : file_(std::move(file)), layers_(layers) {}

  void read() {
    const toml::table root = parse();
    // First, since a newer format explains any unknown key.
    if (const toml::node* version = root.get("version")) check_version(*version);
    for (const auto& [key, value] : in_file_order(root)) {
      if (key == "chain") {
        read_chain(*value);
      } else if (key == "threads") {
        read_threads(*value);
      } else if (key == "backends") {
        for (const Setting& backend : settings_of(*value, key)) read_backend(backend);
      } else if (key == "route") {
        for (const Setting& route : settings_of(*value, key)) read_route(route);
      } else if (key == "optional") {
        fail(*value, "\"optional\" belongs under a backend's [backends.NAME]");
      } else if (key != "version") {
        fail(*value,
             unknown_name("key", key, {"version", "chain", "threads", "backends", "route"}));
      }
    }
  }

 private:
  std::string origin(const toml::source_region& source) const {
    return file_.string() + ":" + std::to_string(source.begin.line);
  }

  [[noreturn]] void fail(const toml::node& node, const std::string& message) const {
    refuse("{}: {}", origin(node.source()), printable(message));
  }

  [[noreturn]] void fail_type(const toml::node& node, const std::string& subject,
                              const std::string& expected) const {
    std::ostringstream message;
    message << subject << " must be " << expected << ", but its type is " << node.type();
    fail(node, message.str());
  }

  // A line added at the end of a file lands in the last table.
  void reject_misplaced(const Setting& setting) const {
    if (setting.key == "chain" || setting.key == "threads") {
      fail(*setting.value, in_quotes(setting.key) + " belongs above the file's first [table]");
    }
  }

  toml::table parse() const {
    const std::string text = read_toml_text(file_);
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const std::string cause = printable(error.description());
      // That is all that TOML++ says of a name in curly quotes, or in none.
      const bool lacks_quotes = cause.ends_with("could not determine value type");
      refuse("{}: not valid TOML: {}{}", origin(error.source()), cause,
             lacks_quotes ? R"(; put text in straight quotes, as in "highway")" : "");
    }
  }

  std::vector<Setting> settings_of(const toml::node& node, const std::string& subject) const {
    if (!node.is_table()) fail_type(node, subject, "a table, as in [" + subject + "]");
    return in_file_order(*node.as_table());
  }

  const std::string& string_of(const toml::node& node, const std::string& subject) const {
    if (!node.is_string()) fail_type(node, subject, "a string");
    const std::string& text = node.as_string()->get();
    if (text.find('\0') != std::string::npos) fail(node, subject + " holds a null character");
    return text;
  }

  int64_t integer_of(const toml::node& node, const std::string& subject) const {
    if (!node.is_integer()) fail_type(node, subject, "an integer");
    return node.as_integer()->get();
  }

  bool boolean_of(const toml::node& node, const std::string& subject) const {
    if (!node.is_boolean()) fail_type(node, subject, "true or false, without quotes");
    return node.as_boolean()->get();
  }

  NameUse name_of(const toml::node& node, const std::string& subject) const {
    const std::string& name = string_of(node, subject);
    if (is_library_path(name)) {
      fail(node, subject + " must be a backend's name; register the path as [backends.NAME] with " +
                     "library = " + in_quotes(name));
    }
    return {name, origin(node.source())};
  }

  void check_version(const toml::node& node) const {
    const int64_t version = integer_of(node, "version");
    if (version == kFormatVersion) return;
    fail(node, "the file has format version " + std::to_string(version) +
                   ", but this Ferrule reads version " + std::to_string(kFormatVersion) +
                   (version > kFormatVersion ? "; upgrade Ferrule" : ""));
  }

  void read_chain(const toml::node& node) {
    if (!node.is_array()) fail_type(node, "chain", R"(an array, as in ["highway", "reference"])");
    if (node.as_array()->empty()) fail(node, "the chain is empty; name at least one backend");
    layers_.chain.clear();
    for (const toml::node& item : *node.as_array()) {
      NameUse use = name_of(item, "an item of the chain");
      if (std::ranges::count(layers_.chain, use.name, &NameUse::name) != 0) {
        fail(item, "the chain names " + in_quotes(use.name) + " twice");
      }
      layers_.chain.push_back(std::move(use));
    }
  }

  void read_threads(const toml::node& node) {
    const int64_t threads = integer_of(node, "threads");
    if (threads < 1 || threads > kMaxThreads) {
      fail(node, "threads is " + std::to_string(threads) + " but must be from 1 to " +
                     std::to_string(kMaxThreads) + "; leave it out to use every available CPU");
    }
    layers_.threads = static_cast<int>(threads);
  }

  void read_route(const Setting& route) {
    reject_misplaced(route);
    blame(origin(route.value->source()), [&] { op_id(route.key); });
    layers_.routes[route.key] = name_of(*route.value, "route." + route.key);
  }

  BackendEntry& entry_for(const Setting& backend) {
    const std::string& name = backend.key;
    const auto is_separator = [](unsigned char letter) { return letter <= ' ' || letter == ','; };
    if (name.empty() || is_library_path(name) || std::ranges::any_of(name, is_separator) ||
        printable(name) != name) {
      fail(*backend.value,
           in_quotes(name) + " cannot be a backend's name, which is not empty, " +
               "has no space, comma, slash or control character, and does not end in .so");
    }
    const auto found = std::ranges::find(layers_.backends, name, &BackendEntry::name);
    if (found != layers_.backends.end()) return *found;
    return layers_.backends.emplace_back(
        BackendEntry{.name = name, .origin = origin(backend.value->source())});
  }

  void read_backend(const Setting& backend) {
    BackendEntry& entry = entry_for(backend);
    const std::string prefix = "backends." + backend.key + ".";
    for (const Setting& setting : settings_of(*backend.value, "backends." + backend.key)) {
      reject_misplaced(setting);
      if (setting.key == "library") {
        read_library(*setting.value, prefix + setting.key, entry);
      } else if (setting.key == "options") {
        read_options(*setting.value, prefix + setting.key, entry);
      } else if (setting.key == "optional") {
        entry.optional = boolean_of(*setting.value, prefix + setting.key);
      } else {
        fail(*setting.value, unknown_name("key", setting.key, {"library", "options", "optional"}) +
                                 "; a plugin's own settings go in [" + prefix + "options]");
      }
    }
  }

  void read_library(const toml::node& node, const std::string& subject, BackendEntry& entry) const {
    const std::string& library = string_of(node, subject);
    if (library.empty()) fail(node, subject + " is empty; give a path or a library's name");
    entry.origin = origin(node.source());
    entry.candidates = blame(entry.origin, [&] {
      return library_candidates(library, file_.parent_path(), layers_.installed);
    });
  }

  void read_options(const toml::node& node, const std::string& subject, BackendEntry& entry) const {
    for (const Setting& option : settings_of(node, subject)) {
      if (option.key.find('\0') != std::string::npos) {
        fail(*option.value, "the key " + in_quotes(option.key) + " holds a null character");
      }
      entry.options[option.key] = option_text(option, subject + "." + option.key);
      entry.origin = origin(option.value->source());
    }
  }

  std::string option_text(const Setting& option, const std::string& subject) const {
    const toml::node& node = *option.value;
    if (node.is_string()) return string_of(node, subject);
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
    if (node.is_floating_point()) {
      // The shortest text that reads back as the same number, in any locale.
      std::array<char, 32> digits{};
      const double number = node.as_floating_point()->get();
      return {digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
    }
    reject_misplaced(option);
    fail_type(node, subject, "a string, a number or a boolean");
  }

  std::filesystem::path file_;
  Layers& layers_;
};

}  // namespace

void read_layer(const std::filesystem::path& file, Layers& layers) {
  LayerReader(file, layers).read();
}

}  // namespace ferrule::registry
