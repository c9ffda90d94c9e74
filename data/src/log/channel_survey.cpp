#include "log/channel_survey.hpp"

#include <algorithm>
#include <cfloat>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "table/cells.hpp"

namespace ferrule::data::table {
namespace {

using Extreme = ChannelSurvey::Extreme;
using Extremes = ChannelSurvey::Extremes;

void add_extreme(Extremes& top, float value, int64_t line, size_t label) {
  if (value < top.back().value) return;
  const auto place = std::ranges::find_if(top, [&](auto& entry) { return value >= entry.value; });
  if (place->value != value) {
    std::shift_right(place, top.end(), 1);
    *place = {.value = value, .first_line = line, .label = label};
  }
  if (place->label != label) place->label.reset();
  ++place->count;
}

/// Whether the first `count` lie five widths beyond the others, and none is the mark of a class.
bool are_sentinels(const Extremes& top, size_t count, double width) {
  const auto marks = [](const Extreme& entry) { return entry.count >= 5 && entry.label; };
  return count == 0 || (top[count - 1].value > top[count].value + 5 * width &&
                        std::none_of(top.begin(), top.begin() + count, marks));
}

}  // namespace

std::vector<ChannelSurvey> survey_channels(const Table& table, size_t label,
                                           std::optional<size_t> group) {
  // The steps of a few groups tell a clock as well as those of all.
  const size_t most_groups = std::max<size_t>(4, 65536 / table.survey.size() / 16);
  struct Previous {
    size_t label = 0;
    std::vector<double> values;
  };
  std::map<std::string, Previous, std::less<>> previous;
  std::vector<ChannelSurvey> channels(table.survey.size());
  table.for_each_row([&](const Record& row) {
    const size_t own_label = std::hash<std::string_view>()(row[label]);
    const std::string_view name = group ? row[*group] : "";
    auto last = previous.find(name);
    if (last == previous.end() && previous.size() < most_groups) {
      last = previous.emplace(name, Previous()).first;
    }
    if (last != previous.end() && (last->second.values.empty() || last->second.label != own_label))
      last->second = {own_label, std::vector<double>(channels.size(), NAN)};
    for (size_t place = 0; place < channels.size(); ++place) {
      if (table.survey[place].few_numbers.size() <= kFewValues) continue;
      const std::optional<double> value = number_in(row[place], table.decimal_mark);
      if (!value) continue;
      ChannelSurvey& channel = channels[place];
      const auto single = static_cast<float>(std::clamp<double>(*value, -FLT_MAX, FLT_MAX));
      add_extreme(channel.high, single, row.line, own_label);
      add_extreme(channel.low, -single, row.line, own_label);
      if (last == previous.end()) continue;
      double& before = last->second.values[place];
      channel.stretches += std::isnan(before);
      channel.rises += *value > before;
      channel.falls += *value < before;
      before = *value;
    }
  });
  return channels;
}

std::string_view why_no_signal(const ColumnSurvey& column, const ChannelSurvey& channel) {
  if (column.few_numbers.size() <= kFewValues || !column.holds_numbers()) return "";
  const auto [back, ahead] = std::minmax(channel.rises, channel.falls);
  if (back + ahead < channel.stretches) return "it changes only from one recording to the next";
  return ahead > 0 && 100 * back <= ahead ? "it runs one way, as a clock or a counter does" : "";
}

void find_sentinels(const Table& table, size_t place, const ChannelSurvey& channel,
                    Column& column) {
  const ColumnSurvey& found = table.survey[place];
  if (found.few_numbers.size() <= kFewValues) return;
  const size_t ranks = channel.high.size();
  // From the most at both ends down to one at one end.
  for (size_t choice = ranks * ranks - 1; choice > 0; --choice) {
    const size_t highs = choice / ranks;
    const size_t lows = choice % ranks;
    const double from = -channel.low[lows].value;
    const double to = channel.high[highs].value;
    if (to <= from || !are_sentinels(channel.high, highs, to - from) ||
        !are_sentinels(channel.low, lows, to - from)) {
      continue;
    }
    double sum = found.sum;
    int64_t count = found.numbers;
    for (size_t rank = 0; rank < highs + lows; ++rank) {
      const Extreme& entry = rank < highs ? channel.high[rank] : channel.low[rank - highs];
      const float value = column.sentinels.emplace_back(rank < highs ? entry.value : -entry.value);
      sum -= static_cast<double>(value) * static_cast<double>(entry.count);
      count -= entry.count;
      table.note(fmt::format(
          "line {}, {}: {:g} is taken as a missing reading in {}, since the others run from "
          "{:.5g} to {:.5g}",
          entry.first_line, table.column_text(place), value, counted(entry.count, "row"), from,
          to));
    }
    column.fill = static_cast<float>(std::clamp(sum / static_cast<double>(count), from, to));
    return;
  }
}

}  // namespace ferrule::data::table
