#pragma once

#include <map>

#include "log/features.hpp"

namespace ferrule::data {

/// Where a sample lies in its table.
struct Place {
  int64_t first_line = 0;
  int64_t last_line = 0;
  /// Its first row, counted among its group's.
  int64_t row = 0;
  int32_t group = 0;
  int32_t label = 0;
};

/// "log.csv:7", or "log.csv:2-101" for a window.
std::string describe_place(const std::string& name, const Place& place);

/// Turns rows into samples as they come. Each group has its own rows, so groups may take turns, and
/// a change of label starts the group's window anew. Without a window, each row is a sample.
class Cutter {
 public:
  using Taker = std::function<void(std::span<const float> sample, const Place& place)>;

  /// The name and the schema must outlive it.
  Cutter(const std::string& name, const Schema& schema, Taker take);

  /// `label` is only compared, and a negative one marks a row that belongs in no window.
  void add(std::span<const float> readings, int64_t line, int32_t group, int32_t label);
  /// Frees the rows of a group that has no more to come.
  void close(int32_t group) { series_.erase(group); }
  /// Notes the rows that were in no window. If that is all of them, it is an InputError.
  void finish(const std::function<void(const std::string&)>& on_note) const;

 private:
  struct Series {
    int32_t label = 0;
    int64_t rows = 0;
    /// How many rows in a row have had this label.
    int64_t stretch = 0;
    /// Those of the next window so far.
    std::vector<float> readings;
    std::vector<int64_t> lines;
  };

  const std::string& name_;
  Window window_;
  Encoder encode_;
  Taker take_;
  std::map<int32_t, Series> series_;
  int64_t rows_ = 0;
  int64_t used_rows_ = 0;
  int64_t longest_stretch_ = 0;
};

}  // namespace ferrule::data
