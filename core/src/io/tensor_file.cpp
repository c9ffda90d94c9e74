#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "ferrule/io.hpp"

namespace ferrule {

TensorFile::TensorFile(std::string path, std::vector<Entry> entries, Metadata metadata)
    : path_(std::move(path)), entries_(std::move(entries)), metadata_(std::move(metadata)) {
  for (size_t position = 0; position < entries_.size(); ++position) {
    const std::string& name = entries_[position].name;
    if (!positions_.emplace(name, position).second) {
      refuse("{}: two tensors are named {}", path_, in_quotes(name));
    }
  }
}

const TensorFile::Entry& TensorFile::entry(std::string_view name) const {
  const auto found = positions_.find(name);
  if (found != positions_.end()) return entries_[found->second];
  if (entries_.empty())
    refuse("{}: it holds no tensors, so none is named {}", path_, in_quotes(name));
  refuse("{}: {}", path_, unknown_name("tensor", name, map_to_vector(entries_, &Entry::name)));
}

Tensor TensorFile::tensor(std::string_view name) const {
  const Entry& found = entry(name);
  if (!found.dtype) {
    refuse("{}: tensor {} has the dtype {}, which Ferrule cannot read; save it as another", path_,
           in_quotes(name), in_quotes(found.stored_dtype));
  }
  return found.load();
}

Tensor TensorFile::stored_tensor(std::string_view name) const {
  const Entry& found = entry(name);
  return found.load_stored ? found.load_stored() : tensor(name);
}

}  // namespace ferrule
