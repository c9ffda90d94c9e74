#include "locate.hpp"

#include <filesystem>
#include <set>

#include "arrays/idx_file.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "file_names.hpp"
#include "folder.hpp"
#include "formats.hpp"
#include "images/image_file.hpp"

namespace ferrule::data {
namespace {

struct Candidate {
  std::string name;
  NameWords words;
};
using Candidates = std::vector<Candidate>;

bool is_table_name(const std::string& name) {
  const std::string ending = extension(name);
  return ending == "csv" || ending == "tsv";
}

std::string without_gz(const std::string& name) {
  return extension(name) == "gz" ? name.substr(0, name.rfind('.')) : name;
}

std::optional<Format> format_by_name(const std::string& name) {
  const std::string ending = extension(name);
  if (ending == "npy") return Format::npy;
  if (is_table_name(without_gz(name))) return Format::table;
  if (has_image_extension(name)) return Format::images;
  if (name_words(name).idx) return Format::idx;
  if (ending == "bin") return Format::cifar;
  return std::nullopt;
}

[[noreturn]] void refuse_pickle(const std::string& path) {
  refuse(
      "{}: it is a Python pickle, which cannot be read; for CIFAR, download the binary version, "
      "and save other arrays with numpy.save",
      path);
}

bool is_cifar_batch(const std::string& name) {
  const std::string lower = ascii_lower(name);
  return lower.starts_with("data_batch") || lower == "test_batch.bin" || lower == "train.bin" ||
         lower == "test.bin";
}

// A plain file sorts before its gzipped twin, and is quicker to read.
Candidates files_of(const Listing& listing, Format format) {
  Candidates files;
  for (const bool gzipped : {false, true}) {
    for (const std::string& name : listing.other_files) {
      if (format_by_name(name) != format || (extension(name) == "gz") != gzipped) continue;
      if (gzipped && std::ranges::binary_search(listing.other_files, without_gz(name))) continue;
      Candidate file{name, name_words(name)};
      if (format == Format::cifar && !is_cifar_batch(name)) continue;
      if (ascii_lower(name).starts_with("data_batch")) file.words.part = Part::train;
      files.push_back(std::move(file));
    }
  }
  return files;
}

const Candidate* labels_among(const Candidates& files, const NameWords& samples) {
  const auto found = std::ranges::find_if(files, [&](const Candidate& file) {
    return file.words.labels && file.words.part == samples.part && file.words.rest == samples.rest;
  });
  return found == files.end() || samples.labels ? nullptr : &*found;
}

// Those with labels, if any has them, so that other arrays may lie in the folder.
Candidates sample_files(const Listing& listing, Format format) {
  Candidates files = files_of(listing, format);
  if (format == Format::cifar || format == Format::table) return files;
  Candidates samples;
  for (const Candidate& file : files) {
    const bool has_twin =
        format == Format::idx && std::ranges::any_of(samples, [&](const Candidate& kept) {
          return kept.words.part == file.words.part && kept.words.rest == file.words.rest;
        });
    if (!file.words.labels && !has_twin) samples.push_back(file);
  }
  const auto is_stray = [&](const Candidate& file) {
    return file.words.part == Part::whole && labels_among(files, file.words) == nullptr;
  };
  if (!std::ranges::all_of(samples, is_stray)) std::erase_if(samples, is_stray);
  return samples;
}

bool has_parts(const Candidates& candidates) {
  return std::ranges::any_of(
      candidates, [](const Candidate& candidate) { return candidate.words.part != Part::whole; });
}

Candidates of_split(const std::string& folder, const Candidates& candidates, Split split) {
  const std::vector<Part> preferred = split == Split::train
                                          ? std::vector{Part::train, Part::whole}
                                          : std::vector{Part::test, Part::validation, Part::whole};
  for (const Part part : preferred) {
    Candidates chosen = candidates;
    std::erase_if(chosen, [&](const Candidate& candidate) { return candidate.words.part != part; });
    if (!chosen.empty()) return chosen;
  }
  refuse("{}: it has no {}, only data such as {}; to use that, give its path", folder,
         split == Split::train ? "training set (named with 'train')"
                               : "test set (named with 'test' or 't10k')",
         candidates.front().name);
}

void require_one(const std::string& folder, const Candidates& chosen) {
  if (chosen.size() == 1) return;
  refuse("{}: it holds both {} and {}; give the path of the one to use", folder, chosen[0].name,
         chosen[1].name);
}

// A split that has lost its samples must not pass for one that was never there.
void refuse_lone_labels(const std::string& folder, const Candidates& files,
                        const Candidates& samples) {
  for (const Candidate& file : files) {
    const auto same_part = [&](const Candidate& other) {
      return other.words.part == file.words.part;
    };
    if (file.words.labels && file.words.part != Part::whole &&
        std::ranges::none_of(samples, same_part)) {
      refuse("{}: the samples for these labels are missing", joined(folder, file.name));
    }
  }
}

Source choose(const std::string& folder, const Candidates& files, Format format, Split split) {
  const Candidates chosen = of_split(folder, files, split);
  if (format != Format::cifar) require_one(folder, chosen);
  Source source{.format = format, .is_split = chosen.front().words.part != Part::whole};
  for (const Candidate& file : chosen) source.paths.push_back(joined(folder, file.name));
  return source;
}

bool has_images(const std::string& folder) {
  return !for_each_file_below(folder,
                              [](const std::string& path) { return !has_image_extension(path); });
}

// A folder of images that is called "train" or "test" may be a class. Splits show two of three
// signs: they hold folders, there are two of them, and no other folder holds images.
Candidates split_folders(const std::string& folder, const Listing& listing) {
  Candidates parts;
  std::set<Part> named;
  bool nested = false;
  bool has_other_images = false;
  for (const std::string& name : listing.folders) {
    const NameWords words = name_words(name);
    if (words.part == Part::whole || words.labels) continue;
    parts.push_back({name, words});
    named.insert(words.part);
    nested = nested || list_folder(joined(folder, name)).first_image.empty();
  }
  const auto holds_images = [&](const Candidate& part) {
    return has_images(joined(folder, part.name));
  };
  if (std::ranges::none_of(parts, holds_images)) return parts;
  for (const std::string& name : listing.folders) {
    if (has_other_images || std::ranges::count(parts, name, &Candidate::name) > 0) continue;
    has_other_images = !name_words(name).labels && has_images(joined(folder, name));
  }
  const std::array signs{nested, named.size() > 1, !has_other_images};
  return std::ranges::count(signs, true) >= 2 ? parts : Candidates{};
}

bool has_class_folders(const std::string& folder, const Listing& listing) {
  return std::ranges::any_of(
      listing.folders, [&](const std::string& name) { return has_images(joined(folder, name)); });
}

Source locate_in_folder(const std::string& folder, Split split, bool labelled, int depth = 0) {
  check_nesting(folder, depth);
  const Listing listing = list_folder(folder);
  if (!labelled && !listing.first_image.empty()) return {Format::images, {folder}};
  for (const Format format : {Format::idx, Format::cifar, Format::npy}) {
    const Candidates files = sample_files(listing, format);
    if (files.empty()) continue;
    refuse_lone_labels(folder, files_of(listing, format), files);
    return choose(folder, files, format, split);
  }
  for (const std::string& name : listing.other_files) {
    if (is_cifar_batch(name) || name == "test_batch" || name == "meta") {
      refuse_pickle(joined(folder, name));
    }
  }
  if (const Candidates parts = split_folders(folder, listing); !parts.empty()) {
    const Candidates chosen = of_split(folder, parts, split);
    require_one(folder, chosen);
    Source source =
        locate_in_folder(joined(folder, chosen.front().name), split, labelled, depth + 1);
    source.is_split = true;
    return source;
  }
  const Candidates tables = sample_files(listing, Format::table);
  const bool has_classes =
      !has_parts(tables) && listing.folders.size() > 1 && has_class_folders(folder, listing);
  if (!tables.empty() && !has_classes) return choose(folder, tables, Format::table, split);
  if (has_classes || !listing.first_image.empty()) return {Format::images, {folder}};
  if (listing.folders.size() == 1) {
    const std::string inner = joined(folder, listing.folders.front());
    const Listing inside = list_folder(inner);
    if (inside.first_image.empty()) return locate_in_folder(inner, split, labelled, depth + 1);
    return {Format::images, {folder}};
  }
  refuse(
      "{}: it holds no data: no IDX files such as train-images-idx3-ubyte, CIFAR batches, .npy "
      "arrays, CSV or TSV table, or folders of PNG or JPEG images",
      folder);
}

}  // namespace

Format format_of_file(const std::string& path) {
  const std::optional<Format> named = format_by_name(file_name(path));
  // What is read from a pipe is gone.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    return named.value_or(Format::table);
  }
  const InputFile file(path);
  const std::string head = file.head(kNpySignature.size());
  if (head == kNpySignature) return Format::npy;
  if (starts_like_image(head)) return Format::images;
  // A batch has no signature, and may start like IDX by chance.
  if (named == Format::cifar && has_cifar_size(file.size())) return Format::cifar;
  if (named == Format::table && head.starts_with(kGzipSignature)) return Format::table;
  if (starts_like_idx(head)) return Format::idx;
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) refuse_pickle(path);
  if (const std::string ending = extension(path); ending == "npz" || ending == "zip") {
    refuse("{}: it is a zip archive; unzip it, and give the folder", path);
  }
  return named.value_or(Format::table);
}

Source locate(const std::string& path, Split split, bool labelled) {
  if (is_folder(path)) return locate_in_folder(path, split, labelled);
  return {format_of_file(path), {path}};
}

std::string labels_beside(const std::string& samples_path, Format format) {
  const std::string folder = folder_of(samples_path);
  const Candidates files = files_of(list_folder(folder), format);
  if (const Candidate* labels = labels_among(files, name_words(file_name(samples_path)))) {
    return joined(folder, labels->name);
  }
  refuse(
      "{}: cannot tell where its labels are; give them with --labels-file, or name the two as {}",
      samples_path,
      format == Format::idx ? "train-images-idx3-ubyte and train-labels-idx1-ubyte are"
                            : "x_train.npy and y_train.npy are");
}

}  // namespace ferrule::data
