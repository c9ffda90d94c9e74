#include "ferrule/gguf.hpp"

#include <unistd.h>

#include <iterator>
#include <utility>

#include "ferrule/error.hpp"
#include "io/formats.hpp"
#include "io/gguf_header.hpp"
#include "registry/spelling.hpp"
#include "support/refuse.hpp"

namespace ferrule {
namespace {

using detail::refuse;
using detail::gguf::Header;
using detail::gguf::read_header;
using detail::gguf::Value;

const Value& value_of(const Header& header, std::string_view key) {
  const Value* value = header.find(key);
  if (value == nullptr) refuse(header.file->path(), "it has no key {}", registry::in_quotes(key));
  return *value;
}

int64_t integer_of(const Header& header, std::string_view key) {
  return value_of(header, key).integer(header.file->path());
}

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
      header.find("split.count") != nullptr ? integer_of(header, "split.count") : 1;
  // Merging the parts leaves a count of zero.
  if (count == 0 || count == 1) return {};
  const int64_t index = integer_of(header, "split.no");
  if (index < 0 || index >= count) {
    refuse(header.file->path(), "split.no is {}, but split.count is {}", index, count);
  }
  return {index + 1, count};
}

Header read_part(const Context& context, const std::string& stem, const Part& part) {
  const std::string path = stem + part.suffix();
  if (access(path.c_str(), F_OK) != 0) {
    refuse(path, "part {} of {} is missing; download every part into one folder", part.number,
           part.count);
  }
  Header header = read_header(context, path);
  if (const Part stated = part_of(header); stated != part) {
    refuse(path, "its header says that it is part {} of {}, not {} of {}; download it again",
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
    refuse(path, "this is part {} of {}, so its name must end in \"{}\" for the others to be found",
           part.number, part.count, part.suffix());
  }
  const std::string stem = path.substr(0, path.size() - part.suffix().size());
  Header whole = read_part(context, stem, {1, part.count});
  constexpr std::string_view kTotalKey = "split.tensors.count";
  const int64_t total = integer_of(whole, kTotalKey);
  for (int64_t number = 2; number <= part.count; ++number) {
    Header later = read_part(context, stem, {number, part.count});
    if (integer_of(later, kTotalKey) != total) {
      refuse(later.file->path(), "it is part of a model of {} tensors, but part 1's model has {}",
             integer_of(later, kTotalKey), total);
    }
    std::ranges::move(later.entries, std::back_inserter(whole.entries));
  }
  if (std::cmp_not_equal(whole.entries.size(), total)) {
    refuse(path, "its {} parts hold {} tensors, but {} is {}", part.count, whole.entries.size(),
           kTotalKey, total);
  }
  return whole;
}

}  // namespace

struct GgufFile::State {
  Header header;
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
  std::vector<std::string> keys;
  keys.reserve(state_->header.values.size());
  for (const Value& value : state_->header.values) keys.emplace_back(value.key);
  return keys;
}

bool GgufFile::contains(std::string_view key) const { return state_->header.find(key) != nullptr; }

bool GgufFile::is_array(std::string_view key) const {
  return contains(key) && value_of(state_->header, key).is_array;
}

int64_t GgufFile::integer(std::string_view key) const { return integer_of(state_->header, key); }

double GgufFile::real(std::string_view key) const {
  return value_of(state_->header, key).real(path());
}

bool GgufFile::boolean(std::string_view key) const {
  return value_of(state_->header, key).boolean(path());
}

std::string_view GgufFile::text(std::string_view key) const {
  return value_of(state_->header, key).text(path());
}

std::vector<int64_t> GgufFile::integers(std::string_view key) const {
  return value_of(state_->header, key).integers(path());
}

std::vector<double> GgufFile::reals(std::string_view key) const {
  return value_of(state_->header, key).reals(path());
}

std::vector<std::string_view> GgufFile::texts(std::string_view key) const {
  return value_of(state_->header, key).texts(path());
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
