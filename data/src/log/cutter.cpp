#include "log/cutter.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::data {

std::string describe_place(const std::string& name, const Place& place) {
  if (place.first_line == place.last_line) return fmt::format("{}:{}", name, place.first_line);
  return fmt::format("{}:{}-{}", name, place.first_line, place.last_line);
}

Cutter::Cutter(const std::string& name, const Schema& schema, Taker take)
    : name_(name),
      window_(schema.window.value_or(Window{1, 1})),
      encode_(schema),
      take_(std::move(take)) {}

void Cutter::add(std::span<const float> readings, int64_t line, int32_t group, int32_t label) {
  constexpr size_t kMostOpenBytes = size_t{1} << 30;
  if (window_.length == 1) {
    ++used_rows_;
    return take_(encode_(readings), {line, line, rows_++, group, label});
  }
  Series& series = series_[group];
  if (series_.size() * window_.length * (readings.size_bytes() + sizeof(line)) > kMostOpenBytes) {
    refuse(
        "{}: line {}: the unfinished windows of {} groups pass the limit of 1 GiB; sort the log "
        "by its groups",
        name_, line, series_.size());
  }
  if (label != series.label) series = {.label = label, .rows = series.rows};
  ++rows_;
  ++series.rows;
  if (label < 0) return;
  const int64_t offset = series.stretch++;
  longest_stretch_ = std::max(longest_stretch_, series.stretch);
  // A hop that is longer than the window passes over some rows.
  if (offset % window_.hop >= window_.length) return;
  series.readings.insert(series.readings.end(), readings.begin(), readings.end());
  series.lines.push_back(line);
  if (std::ssize(series.lines) < window_.length) return;

  const int64_t step = std::min(window_.hop, window_.length);
  used_rows_ += series.stretch == window_.length ? window_.length : step;
  take_(encode_(series.readings),
        {series.lines.front(), line, series.rows - window_.length, group, label});
  series.lines.erase(series.lines.begin(), series.lines.begin() + step);
  series.readings.erase(series.readings.begin(), series.readings.begin() + step * readings.size());
}

void Cutter::finish(const std::function<void(const std::string&)>& on_note) const {
  if (used_rows_ == 0) {
    refuse(
        "{}: no window of {} rows fills, since its longest stretch of one label and group has {}",
        name_, window_.length, counted(longest_stretch_, "row"));
  }
  if (used_rows_ == rows_ || !on_note) return;
  on_note(fmt::format("{}: {} of its {} rows fill no window of {}", name_, rows_ - used_rows_,
                      rows_, window_.length));
}

}  // namespace ferrule::data
