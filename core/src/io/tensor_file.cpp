#include "ferrule/io.hpp"
#include "registry/spelling.hpp"
#include "support/refuse.hpp"

namespace ferrule {

using detail::refuse;
using registry::in_quotes;

TensorFile::TensorFile(std::string path, std::vector<Entry> entries, Metadata metadata)
    : path_(std::move(path)), entries_(std::move(entries)), metadata_(std::move(metadata)) {
  for (size_t position = 0; position < entries_.size(); ++position) {
    const std::string& name = entries_[position].name;
    if (!positions_.emplace(name, position).second) {
      refuse(path_, "two tensors are named {}", in_quotes(name));
    }
  }
}

const TensorFile::Entry& TensorFile::entry(std::string_view name) const {
  const auto found = positions_.find(name);
  if (found != positions_.end()) return entries_[found->second];
  if (entries_.empty()) refuse(path_, "it holds no tensors, so none is named {}", in_quotes(name));
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const Entry& other : entries_) names.push_back(other.name);
  refuse(path_, "{}", registry::unknown_name("tensor", name, names));
}

Tensor TensorFile::tensor(std::string_view name) const {
  const Entry& found = entry(name);
  if (!found.dtype) {
    refuse(path_, "tensor {} has the dtype {}, which Ferrule cannot read; save it as another",
           in_quotes(name), in_quotes(found.stored_dtype));
  }
  return found.load();
}

}  // namespace ferrule
