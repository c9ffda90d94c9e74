#include "tinyfoa/data_flags.hpp"

#include <unistd.h>

#include "standard_streams.hpp"
#include "text.hpp"
#include "tinyfoa/scale_flag.hpp"

namespace ferrule::cli {

namespace {

void declare_column(Options& options, const std::string& flag, std::string& column,
                    const std::string& help) {
  options.add({.name = flag,
               .value_name = "NAME|N",
               .help = help,
               .store = [flag, &column](const std::string& text) {
                 if (text.empty()) refuse("{} must be a column's name or number", flag);
                 column = text;
               }});
}

}  // namespace

void declare_reading(Options& options, data::DataOptions& data) {
  options.names("--ignore", data.ignored_columns, "A table's columns to leave out").value_name =
      "COLUMNS";
  declare_column(options, "--group", data.group_column,
                 "A table's column of subjects, which no window spans and no holdout divides");
  options.integer("--hop", data.hop, "The rows from the start of one window to that of the next")
      .default_text = "the model's, or else half a window";
  options
      .choice<std::optional<char>>("--decimal", data.decimal_mark,
                                   {{".", '.'}, {",", ','}, {"point", '.'}, {"comma", ','}},
                                   "A table's decimal mark, where its numbers leave that open")
      .value_name = "point|comma";
  options
      .text("--encoding", data.encoding,
            "A table's encoding, such as windows-1252 or utf-16, if it is not UTF-8")
      .value_name = "NAME";
  options.path("--scratch", data.scratch, "The folder for scratch files").default_text =
      "$TMPDIR, or else /var/tmp";
}

void declare_labels(Options& options, data::DataOptions& data) {
  declare_column(options, "--label", data.label_column,
                 "A table's column of labels, by its name or its number from 1");
  options.path("--labels-file", data.labels_file, "The file of labels for an IDX or .npy file");
}

void declare_features(Options& options, data::DataOptions& data) {
  options.integer("--window", data.window, "Learn from windows of N rows of a sensor log",
                  {2, data::kMaxWindowRows});
  options.names("--keep", data.kept_columns, "A table's features that look like ids or clocks")
      .value_name = "COLUMNS";
  options.flag("--fill-blanks", data.fill_blanks,
               "Let a column's mean stand in for a blank among its numbers");
}

data::DataOptions with_notes(data::DataOptions options) {
  options.on_note = tell_note;
  return options;
}

std::unique_ptr<data::Dataset> open_with_notes(const std::string& path, data::DataOptions options) {
  // The first scratch file may be needed only after a whole layer has been trained.
  if (!options.scratch.empty() && access((options.scratch + "/.").c_str(), W_OK) != 0) {
    refuse("{}: --scratch must be a folder that you can write to", options.scratch);
  }
  return data::open_dataset(path, with_notes(std::move(options)));
}

std::unique_ptr<data::Dataset> open_for_testing(const std::string& path,
                                                data::DataOptions options) {
  options.split = data::Split::test;
  return open_with_notes(path, std::move(options));
}

}  // namespace ferrule::cli
