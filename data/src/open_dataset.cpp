#include "arrays/idx_file.hpp"
#include "base/refuse.hpp"
#include "formats.hpp"
#include "locate.hpp"

namespace ferrule::data {
namespace {

Labels read_labels(const std::string& samples_path, Format format, const DataOptions& options) {
  const std::string path =
      options.labels_file.empty() ? labels_beside(samples_path, format) : options.labels_file;
  if (format_of_file(path) == Format::npy) return read_npy_labels(path, options);
  return numbered_labels(open_idx_file(path, options.scratch), {}, options.schema);
}

std::unique_ptr<Dataset> read_arrays(const std::string& path, Format format,
                                     const DataOptions& options) {
  StoredArray samples = format == Format::npy ? open_npy_file(path, options.scratch)
                                              : open_idx_file(path, options.scratch);
  std::optional<Labels> labels;
  if (options.labelled) labels = read_labels(path, format, options);
  return array_dataset(std::move(samples), std::move(labels), options.schema);
}

}  // namespace

std::unique_ptr<Dataset> open_dataset(const std::string& path, const DataOptions& options) {
  if (!options.labelled && !options.schema) {
    refuse("{}: samples without labels can only be read for a network's schema", path);
  }
  const Source source = locate(path, options.split, options.labelled);
  const std::string& first = source.paths.front();
  const bool has_table_options = !options.label_column.empty() ||
                                 !options.ignored_columns.empty() || options.decimal_mark ||
                                 !options.kept_columns.empty() || options.fill_blanks;
  if (options.labelled && has_table_options && source.format != Format::table) {
    refuse(
        "{}: it is not a table, so --label, --ignore, --keep, --fill-blanks and --decimal do not "
        "apply",
        first);
  }
  const bool is_log = options.window != 0 || options.hop != 0 || !options.group_column.empty();
  if (source.format != Format::table && (is_log || (options.schema && options.schema->window))) {
    refuse("{}: it is not a table, {}", first,
           is_log ? "so --window, --hop and --group do not apply"
                  : "but the network reads windows of a sensor log");
  }
  if (source.format == Format::idx || source.format == Format::npy) {
    return read_arrays(first, source.format, options);
  }
  if (options.labelled && !options.labels_file.empty()) {
    refuse("{}: it carries its own labels; --labels-file is for IDX and .npy files", first);
  }
  if (source.format == Format::cifar) return read_cifar(source.paths, options);
  return source.format == Format::images ? read_images(first, options) : read_table(first, options);
}

bool has_test_split(const std::string& path) {
  try {
    const Source test = locate(path, Split::test, true);
    return test.is_split && test.paths != locate(path, Split::train, true).paths;
  } catch (const InputError&) {
    // Whatever is wrong with the training set is reported when that is opened.
    return false;
  }
}

}  // namespace ferrule::data
