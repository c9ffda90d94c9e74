#pragma once

#include <array>

#include "table/table.hpp"

namespace ferrule::data::table {

/// What a column of numbers shows when it is read as a signal, by groups and labels.
struct ChannelSurvey {
  struct Extreme {
    float value = -HUGE_VALF;
    int64_t count = 0;
    int64_t first_line = 0;
    /// The hash of the only label that it comes with.
    std::optional<size_t> label;
  };
  /// The largest different values, from the top down.
  using Extremes = std::array<Extreme, kMaxSentinels / 2 + 1>;

  /// Steps from one reading to the next within a stretch, and the number of stretches.
  int64_t rises = 0;
  int64_t falls = 0;
  int64_t stretches = 0;
  Extremes high;
  /// Of the negated values.
  Extremes low;
};

/// One for each column of the table, which it reads once.
std::vector<ChannelSurvey> survey_channels(const Table& table, size_t label,
                                           std::optional<size_t> group);

/// Why a column is no signal, or else nothing.
std::string_view why_no_signal(const ColumnSurvey& column, const ChannelSurvey& channel);
/// Gives a column of numbers the codes that stand for a missing reading in it, with a note.
void find_sentinels(const Table& table, size_t place, const ChannelSurvey& channel, Column& column);

}  // namespace ferrule::data::table
