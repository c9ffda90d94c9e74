#include "ferrule/gguf.hpp"

#include <unistd.h>

#include <iterator>
#include <utility>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "io/formats.hpp"
#include "io/gguf_header.hpp"

namespace ferrule {
namespace {

using detail::gguf::Header;
using detail::gguf::read_header;
using detail::gguf::Value;

/// A file's place in a split model.
struct Part {
  /// From 1, as in its name.
  int64_t number = 1;
  int64_t count = 1;

  std::string suffix() const { return fmt::format("-{:05}-of-{:05}.gguf", number, count); }
  bool operator==(const Part&) const = default;
};

Part part_of(const Header& header) {
  const int64_t count =
      header.find("split.count") != nullptr ? header.at("split.count").integer() : 1;
  // Merging the parts leaves a count of zero.
  if (count == 0 || count == 1) return {};
  const int64_t index = header.at("split.no").integer();
  if (index < 0 || index >= count) {
    refuse("{}: split.no is {}, but split.count is {}", header.file->path(), index, count);
  }
  return {index + 1, count};
}

Header read_part(const Context& context, const std::string& stem, const Part& part) {
  const std::string path = stem + part.suffix();
  if (access(path.c_str(), F_OK) != 0) {
    refuse("{}: part {} of {} is missing; download every part into one folder", path, part.number,
           part.count);
  }
  Header header = read_header(context, path);
  if (const Part stated = part_of(header); stated != part) {
    refuse("{}: its header says that it is part {} of {}, not {} of {}; download it again", path,
           stated.number, stated.count, part.number, part.count);
  }
  return header;
}

/// The first part's header, which has the metadata, with the tensors of all parts.
Header read_all_parts(const Context& context, const std::string& path) {
  Header named = read_header(context, path);
  const Part part = part_of(named);
  if (part.count == 1) return named;
  if (!path.ends_with(part.suffix())) {
    refuse("{}: this is part {} of {}, so its name must end in {} for the others to be found", path,
           part.number, part.count, in_quotes(part.suffix()));
  }
  const std::string stem = path.substr(0, path.size() - part.suffix().size());
  Header whole = read_part(context, stem, {1, part.count});
  constexpr std::string_view kTotalKey = "split.tensors.count";
  const int64_t total = whole.at(kTotalKey).integer();
  for (int64_t number = 2; number <= part.count; ++number) {
    Header later = read_part(context, stem, {number, part.count});
    if (later.at(kTotalKey).integer() != total) {
      refuse("{}: it is part of a model of {} tensors, but part 1's model has {}",
             later.file->path(), later.at(kTotalKey).integer(), total);
    }
    std::ranges::move(later.entries, std::back_inserter(whole.entries));
  }
  if (std::cmp_not_equal(whole.entries.size(), total)) {
    refuse("{}: its {} parts hold {} tensors, but {} is {}", path, part.count, whole.entries.size(),
           kTotalKey, total);
  }
  return whole;
}

}  // namespace

struct GgufFile::State : Header {
  TensorFile tensors;
};

GgufFile GgufFile::open(const Context& context, const std::string& path) {
  Header header = read_all_parts(context, path);
  Metadata metadata;
  for (const Value& value : header.values) metadata.emplace(value.key, value.summary());
  TensorFile tensors(path, std::exchange(header.entries, {}), std::move(metadata));
  return GgufFile(std::make_shared<const State>(State{std::move(header), std::move(tensors)}));
}

const std::string& GgufFile::path() const { return state_->tensors.path(); }
const TensorFile& GgufFile::tensors() const { return state_->tensors; }

std::vector<std::string> GgufFile::keys() const {
  return map_to_vector(state_->values, [](const Value& value) { return std::string(value.key); });
}

bool GgufFile::contains(std::string_view key) const { return state_->find(key) != nullptr; }

bool GgufFile::is_array(std::string_view key) const {
  return contains(key) && state_->at(key).is_array;
}

int64_t GgufFile::integer(std::string_view key) const { return state_->at(key).integer(); }

double GgufFile::real(std::string_view key) const { return state_->at(key).real(); }

bool GgufFile::boolean(std::string_view key) const { return state_->at(key).boolean(); }

std::string_view GgufFile::text(std::string_view key) const { return state_->at(key).text(); }

std::vector<int64_t> GgufFile::integers(std::string_view key) const {
  return state_->at(key).integers();
}

std::vector<double> GgufFile::reals(std::string_view key) const { return state_->at(key).reals(); }

std::vector<std::string_view> GgufFile::texts(std::string_view key) const {
  return state_->at(key).texts();
}

bool is_gguf(const std::string& path) {
  try {
    const detail::MappedFile file(path);
    return detail::as_text(file).starts_with(detail::gguf::kSignature);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace ferrule
