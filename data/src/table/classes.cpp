#include <algorithm>

#include "arrays/labels.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "table/cells.hpp"
#include "table/table.hpp"

namespace ferrule::data::table {
namespace {

struct Use {
  int64_t first_line = 0;
  int64_t rows = 0;
};
using Uses = std::map<std::string, Use>;

Uses spellings_in(const Table& table, size_t column) {
  const ColumnSurvey& found = table.survey[column];
  const bool has_stray_text = found.texts == 1 && found.numbers >= 4 && !table.options.schema;
  Uses spellings;
  table.for_each_row([&](const Record& row) {
    // A log is often labelled only here and there.
    if (table.is_log() && is_missing(row[column])) return;
    const std::string cell(row[column]);
    if (spellings.try_emplace(cell, Use{row.line}).first->second.rows++ > 0) return;
    const auto refuse_if = [&](bool is_bad, const std::string& cause) {
      if (is_bad) table.refuse_cell(row.line, column, cause);
    };
    refuse_if(cell.empty(), "the label is empty");
    refuse_if(is_missing(cell), in_quotes(cell) + " marks a missing value, not a class");
    refuse_if(has_stray_text && !is_number(cell),
              in_quotes(cell) + " is the only label that is not a number");
    refuse_if(cell.size() > kMaxLabelBytes, "a label may have at most 256 bytes");
    refuse_if(std::ssize(spellings) > kMaxClasses, "there may be at most 65536 classes");
  });
  if (spellings.empty()) refuse("{}: {} has no labels", table.path, table.column_text(column));
  return spellings;
}

/// The class of each spelling. It is called as the network calls it, or else as most rows do.
std::map<std::string, std::string> name_classes(const Table& table, size_t column,
                                                const Uses& spellings) {
  const auto key_of = [&](const std::string& cell) {
    // Letters are told apart by their case if there is an alphabet of them, as in handwriting.
    const bool is_letter = cell.empty() || first_character(cell).size == cell.size();
    return is_letter && spellings.size() > 10 ? cell
                                              : word_key(spelled_plainly(table, column, cell));
  };
  std::map<std::string, std::pair<int64_t, std::string>> commonest;
  for (const auto& [cell, use] : spellings) {
    auto& best = commonest[key_of(cell)];
    best = std::max(best, {use.rows, spelled_plainly(table, column, cell)});
  }
  const Schema schema = table.options.schema.value_or(Schema{});
  const std::set known(schema.class_names.begin(), schema.class_names.end());
  for (const std::string& name : known) commonest[key_of(name)].second = name;
  std::map<std::string, std::string> names;
  for (const auto& [cell, use] : spellings) {
    std::string& name = names[cell] = known.contains(cell) ? cell : commonest[key_of(cell)].second;
    // Release 1.0, and arrays, name a class by its value.
    const std::string value = category_of(cell, table.decimal_mark);
    if (!known.contains(name) && known.contains(value) && schema.columns.empty()) name = value;
    if (is_number(cell) || name == to_nfc(cell)) continue;
    table.note(fmt::format("{} is taken as the class {}", in_quotes(cell), in_quotes(name)));
  }
  return names;
}

void check_classes(const Table& table, size_t column, const Uses& classes) {
  const ColumnSurvey& found = table.survey[column];
  const int64_t count = std::ssize(classes);
  const bool mostly_distinct = 2 * count > found.rows;
  const bool has_fractions = found.holds_numbers() && !found.is_whole;
  if (has_fractions ? mostly_distinct || count > 32 : mostly_distinct && count > 10) {
    refuse(
        "{}: {} has {} different values in {} rows, so it holds {}, not classes; choose the "
        "labels with --label",
        table.path, table.column_text(column), count, found.rows,
        found.holds_numbers() ? "a quantity" : "ids or free text");
  }
  for (const auto& [name, use] : classes) {
    if (use.rows > 1 || found.rows < 10 * count) continue;
    if (!table.header && use.first_line == table.first_line) {
      table.refuse_cell(use.first_line, column,
                        "no other row has this class, so the line may be a header; give the table "
                        "one that calls this column \"label\"");
    }
    table.note(fmt::format("only line {} has the class {}", use.first_line, in_quotes(name)));
  }
}

}  // namespace

std::string spelled_plainly(const Table& table, size_t column, std::string cell) {
  // Above this, a double would merge neighbouring integers.
  constexpr double kLargestExact = 1e15;
  const std::optional<double> value = number_in(cell, table.decimal_mark);
  const bool is_code = (cell.size() > 1 && cell[0] == '0' && is_ascii_alphanumeric(cell[1])) ||
                       (table.survey[column].texts > 0 && cell.find_first_of("eE") != cell.npos);
  if (!value || std::abs(*value) >= kLargestExact || is_code) return to_nfc(cell);
  if (*value == std::floor(*value)) return fmt::format("{}", *value);
  if (table.decimal_mark != '.') std::ranges::replace(cell, ',', '.');
  return cell;
}

Classes find_classes(const Table& table, size_t column) {
  const Uses spellings = spellings_in(table, column);
  const std::map<std::string, std::string> names = name_classes(table, column, spellings);
  Uses uses;
  for (const auto& [cell, use] : spellings) {
    uses.try_emplace(names.at(cell), Use{use.first_line}).first->second.rows += use.rows;
  }
  // A table for a network that exists may be as small as it likes.
  if (!table.options.schema) check_classes(table, column, uses);
  // Numbers by value, then text.
  const auto rank = [](const std::string& name) {
    return std::pair(number_in(name, '.').value_or(HUGE_VAL), std::string_view(name));
  };
  Classes classes;
  for (const auto& [name, use] : uses) classes.names.push_back(name);
  std::ranges::sort(classes.names, {}, rank);
  for (const auto& [cell, name] : names) {
    const auto found = std::ranges::lower_bound(classes.names, rank(name), {}, rank);
    classes.by_spelling[cell] = static_cast<int32_t>(found - classes.names.begin());
  }
  return classes;
}

}  // namespace ferrule::data::table
