#pragma once

#include "base/text.hpp"
#include "support/files.hpp"

namespace ferrule::test {

inline std::string jinja_file(const char* name) {
  return read_file(source_dir() / "tests/jinja" / name);
}

/// The templates of snippets.txt.
inline std::vector<std::string> jinja_snippets() {
  std::vector<std::string> snippets = split_text(jinja_file("snippets.txt"), '\n');
  std::erase_if(snippets,
                [](const std::string& line) { return line.empty() || line.starts_with("# "); });
  for (std::string& snippet : snippets) {
    for (const auto& [sign, character] : {std::pair("␤", "\n"), std::pair("␍", "\r")}) {
      for (size_t at = 0; (at = snippet.find(sign)) != snippet.npos;) {
        snippet.replace(at, std::string_view(sign).size(), character);
      }
    }
  }
  return snippets;
}

}  // namespace ferrule::test
