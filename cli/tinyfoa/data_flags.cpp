#include "tinyfoa/data_flags.hpp"

#include <unistd.h>

#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {

void declare_reading(Options& options, data::DataOptions& data) {
  options.names("--ignore", data.ignored_columns, "A table's columns to leave out").value_name =
      "COLUMNS";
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
  options.add({.name = "--label",
               .value_name = "NAME|N",
               .help = "A table's column of labels, by its name or its number from 1",
               .store = [&data](const std::string& text) {
                 if (text.empty()) refuse("--label must be a column's name or number");
                 data.label_column = text;
               }});
  options.path("--labels-file", data.labels_file, "The file of labels for an IDX or .npy file");
}

void declare_features(Options& options, data::DataOptions& data) {
  options.names("--keep", data.kept_columns, "A table's features that look like ids or clocks")
      .value_name = "COLUMNS";
  options.flag("--fill-blanks", data.fill_blanks,
               "Let a column's mean stand in for a blank among its numbers");
}

std::unique_ptr<data::Dataset> open_with_notes(const std::string& path, data::DataOptions options) {
  // The first scratch file may be needed only after a whole layer has been trained.
  if (!options.scratch.empty() && access((options.scratch + "/.").c_str(), W_OK) != 0) {
    refuse("{}: --scratch must be a folder that you can write to", options.scratch);
  }
  options.on_note = [](const std::string& note) { tell("note: {}\n", printable(note)); };
  return data::open_dataset(path, options);
}

std::unique_ptr<data::Dataset> open_for_testing(const std::string& path,
                                                data::DataOptions options) {
  options.split = data::Split::test;
  return open_with_notes(path, std::move(options));
}

}  // namespace ferrule::cli
