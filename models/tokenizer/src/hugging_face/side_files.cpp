#include "hugging_face/side_files.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <unordered_map>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "hugging_face/bpe_tables.hpp"

namespace ferrule::tokenizer {
namespace {

/// In the order in which transformers gives ids to those that have none.
constexpr std::array kRoles{"bos_token", "eos_token", "unk_token", "sep_token",
                            "pad_token", "cls_token", "mask_token"};

/// A token is named by its spelling, or by an object that holds it.
DeclaredToken read_special_token(const Field& name) {
  DeclaredToken token = name.json->is_object()
                            ? read_declared_token(name, {})
                            : DeclaredToken{.spelling = name.text(), .place = name.place};
  token.matching.special = true;
  token.normalized = name.json->is_object() && name.flag("normalized");
  return token;
}

/// The special tokens of one file or more, of which the last to name a role counts.
class Roles {
 public:
  void read(const Field& root) {
    for (const auto& [key, value] : root.members()) {
      const Field field = root.child(key, value);
      if (key == "additional_special_tokens" || key == "extra_special_tokens" ||
          key == "model_specific_special_tokens") {
        read_list(field);
      } else if (std::ranges::count(kRoles, key) != 0) {
        usual_[key] = value.is_null() ? DeclaredToken{} : read_special_token(field);
      } else if (key.ends_with("_token") && (value.is_string() || value.contains("content"))) {
        add_other(key, field);
      }
    }
  }

  bool mentions(const std::string& role) const { return usual_.contains(role); }
  std::optional<std::string> spelling(const std::string& role) const {
    if (!mentions(role) || usual_.at(role).spelling.empty()) return {};
    return usual_.at(role).spelling;
  }
  std::vector<DeclaredToken> all() const {
    std::vector<DeclaredToken> tokens;
    for (const char* role : kRoles) {
      if (mentions(role)) tokens.push_back(usual_.at(role));
    }
    tokens.insert(tokens.end(), others_.begin(), others_.end());
    tokens.insert(tokens.end(), listed_.begin(), listed_.end());
    return tokens;
  }

  std::map<std::string, std::string> spellings() const {
    std::map<std::string, std::string> by_role = other_spellings_;
    for (const auto& [role, token] : usual_) {
      if (!token.spelling.empty()) by_role[role] = token.spelling;
    }
    return by_role;
  }

 private:
  void add_other(const std::string& role, const Field& name) {
    other_spellings_[role] = others_.emplace_back(read_special_token(name)).spelling;
  }

  void read_list(const Field& list) {
    if (list.json->is_object()) {
      for (const auto& [key, value] : list.members()) {
        if (!value.is_null()) add_other(key, list.child(key, value));
      }
    } else if (!list.json->is_null()) {
      for (const Field& name : list.elements()) listed_.push_back(read_special_token(name));
    }
  }

  std::map<std::string, DeclaredToken> usual_;
  std::vector<DeclaredToken> others_;
  std::map<std::string, std::string> other_spellings_;
  std::vector<DeclaredToken> listed_;
};

std::vector<DeclaredToken> read_tokens_by_id(const Field& table) {
  std::vector<DeclaredToken> tokens;
  for (const auto& [key, value] : table.members()) {
    const Field entry = table.child(key, value);
    const std::optional<uint32_t> id = parse_number<uint32_t>(key);
    if (!id) refuse("{} is not named by a token id", entry.place);
    tokens.push_back(read_declared_token(entry, *id));
  }
  return tokens;
}

std::vector<DeclaredToken> read_ids_by_spelling(const Field& table) {
  std::vector<DeclaredToken> tokens;
  for (const auto& [spelling, value] : table.members()) {
    const Field id = table.child(spelling, value);
    tokens.push_back(
        {.spelling = spelling, .id = id.integer(), .normalized = true, .place = id.place});
  }
  return tokens;
}

void mark_named_as_special(SideTokens& tokens) {
  std::unordered_map<std::string_view, DeclaredToken*> numbered;
  for (DeclaredToken& token : tokens.numbered) numbered[token.spelling] = &token;
  for (const DeclaredToken& name : tokens.named) {
    const auto found = numbered.find(name.spelling);
    if (found == numbered.end()) continue;
    found->second->matching.special = true;
    found->second->normalized = false;
  }
}

}  // namespace

SideFile::SideFile(const std::filesystem::path& location)
    : path(location), tree(is_present(path) ? read_json(path, kLargestFile) : Json::object()) {}

DeclaredToken read_declared_token(const Field& settings, std::optional<int64_t> id) {
  settings.allow_only(
      {"__type", "id", "content", "single_word", "lstrip", "rstrip", "normalized", "special"});
  const bool special = settings.flag("special");
  return {.spelling = settings.at("content").text(),
          .id = id,
          .matching = {.special = special,
                       .strips_left = settings.flag("lstrip"),
                       .strips_right = settings.flag("rstrip"),
                       .single_word = settings.flag("single_word")},
          .normalized = settings.flag("normalized", !special),
          .place = settings.place};
}

SideTokens read_side_tokens(const SideFile& configuration) {
  SideTokens tokens;
  Roles roles;
  blame(configuration.path, [&] {
    roles.read(configuration.root());
    if (const auto table = configuration.root().find("added_tokens_decoder")) {
      tokens.numbered = read_tokens_by_id(*table);
      tokens.overrule = true;
    }
  });
  if (!tokens.overrule) {
    const std::filesystem::path folder = std::filesystem::path(configuration.path).parent_path();
    const SideFile special(folder / "special_tokens_map.json");
    blame(special.path, [&] { roles.read(special.root()); });
    const SideFile added(folder / "added_tokens.json");
    tokens.numbered = blame(added.path, [&] { return read_ids_by_spelling(added.root()); });
  }
  std::ranges::sort(tokens.numbered, {},
                    [](const DeclaredToken& token) { return std::tie(token.id, token.spelling); });
  tokens.named = roles.all();
  tokens.by_role = roles.spellings();
  tokens.begin = roles.spelling("bos_token");
  tokens.end = roles.spelling("eos_token");
  tokens.settles_begin = roles.mentions("bos_token");
  if (!tokens.overrule) mark_named_as_special(tokens);
  return tokens;
}

}  // namespace ferrule::tokenizer
