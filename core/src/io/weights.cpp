#include <set>

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "ferrule/io.hpp"
#include "ferrule/nn.hpp"
#include "ferrule/tape.hpp"
#include "io/name_pattern.hpp"
#include "io/tensor_bytes.hpp"
#include "storage/factory.hpp"
#include "tensor/state.hpp"

namespace ferrule {
namespace {

struct Source {
  const TensorFile* file;
  const TensorFile::Entry* entry;

  Tensor tensor() const { return file->tensor(entry->name); }
};

/// One parameter, with every name that it goes by and every tensor that is named for it.
struct Target {
  Parameter parameter;
  std::vector<std::string> names;
  std::vector<Source> sources;
};

std::vector<Target> group_ties(std::string_view action,
                               const std::vector<NamedParameter>& parameters) {
  std::vector<Target> targets;
  std::set<std::string_view> names;
  for (const auto& [name, parameter] : parameters) {
    if (!parameter.defined()) refuse("{}: parameter {} is undefined", action, in_quotes(name));
    if (!names.insert(name).second)
      refuse("{}: two parameters are named {}", action, in_quotes(name));
    const auto tied = std::ranges::find(targets, parameter, &Target::parameter);
    Target& target = tied != targets.end() ? *tied : targets.emplace_back(Target{parameter});
    target.names.push_back(name);
  }
  return targets;
}

/// Floats, and the block types that stand for floats.
bool holds_reals(DType dtype) {
  return !is_integer(dtype) && dtype != DType::bits && dtype != DType::bool_;
}

bool fits(const TensorFile::Entry& entry, const Tensor& value) {
  return entry.shape == value.shape() && entry.dtype &&
         (*entry.dtype == value.dtype() || entry.stored_dtype == to_string(value.dtype()) ||
          (holds_reals(*entry.dtype) && holds_reals(value.dtype())));
}

/// Compares in place where it can, since a tied embedding may be a model's largest tensor.
bool same_values(const Tensor& first, const Tensor& second) {
  if (first.dtype() != second.dtype()) return false;
  const detail::Memory& memory = detail::storage_of(first).memory();
  if (!memory.holds_bytes() || !detail::storage_of(second).memory().holds_bytes()) return true;
  std::vector<std::byte> copy;
  std::span<const std::byte> rest;
  if (memory.is_host() && first.is_contiguous()) {
    rest = {static_cast<const std::byte*>(first.data()), first.byte_size()};
  } else {
    copy.resize(first.byte_size());
    first.read_bytes(copy);
    rest = copy;
  }
  bool same = true;
  detail::stream_bytes(second, [&](std::span<const std::byte> piece) {
    same = same && std::equal(piece.begin(), piece.end(), rest.begin());
    rest = rest.subspan(piece.size());
  });
  return same;
}

class Mapper {
 public:
  Mapper(const std::vector<NamedParameter>& parameters, const std::vector<TensorFile>& files,
         const LoadOptions& options)
      : files_(files), options_(options), targets_(group_ties("load_weights", parameters)) {}

  LoadReport load() {
    if (files_.empty()) refuse("load_weights: the list of files is empty");
    for (const Rename& rule : options_.renames) detail::check_rule(rule);
    const Tape::Pause pause;
    find_sources();
    std::vector<const Target*> accepted;
    for (const Target& target : targets_) {
      if (accept(target)) accepted.push_back(&target);
    }
    if (has_conflict_ || (options_.strict && !report_.complete())) refuse_all();

    // Reading can still fail, as on an i64 that does not fit, so it ends before any assignment.
    const auto values = map_to_vector(accepted, [&](auto* target) { return new_value(*target); });
    for (size_t index = 0; index < accepted.size(); ++index) {
      accepted[index]->parameter.assign(values[index]);
    }
    return report_;
  }

 private:
  bool is_ignored(const std::string& name) const {
    return std::ranges::any_of(options_.ignore, [&](const std::string& pattern) {
      return detail::matches(pattern, name);
    });
  }

  std::string describe(const Source& source) const {
    return in_quotes(source.entry->name) + (files_.size() > 1 ? " of " + source.file->path() : "");
  }

  void find_sources() {
    std::map<std::string_view, Target*> by_name;
    for (Target& target : targets_) {
      for (const std::string& name : target.names) by_name.emplace(name, &target);
    }
    for (const TensorFile& file : files_) {
      for (const TensorFile::Entry& entry : file.entries()) {
        if (is_ignored(entry.name)) continue;
        std::string name = entry.name;
        for (const Rename& rule : options_.renames) name = detail::renamed(rule, name);
        if (const auto found = by_name.find(name); found != by_name.end()) {
          found->second->sources.push_back({&file, &entry});
          continue;
        }
        report_.unused.push_back(entry.name);
        problems_ += fmt::format("\n  unused: {}{}", describe({&file, &entry}),
                                 name == entry.name ? "" : ", renamed to " + in_quotes(name));
      }
    }
  }

  /// Reports why a parameter cannot be loaded, if it cannot.
  bool accept(const Target& target) {
    const std::string& name = target.names.front();
    const Tensor& value = target.parameter.value();
    if (target.sources.empty()) {
      if (std::ranges::all_of(target.names, [&](const auto& tied) { return is_ignored(tied); })) {
        return false;
      }
      report_.missing.push_back(name);
      problems_ += fmt::format("\n  missing: {}, {}", in_quotes(name), value);
      return false;
    }
    bool all_fit = true;
    for (const Source& source : target.sources) {
      if (fits(*source.entry, value)) continue;
      all_fit = false;
      problems_ += fmt::format("\n  mismatched: {} is {}, but tensor {} is {} of dtype {}",
                               in_quotes(name), value, describe(source), source.entry->shape,
                               in_quotes(source.entry->stored_dtype));
    }
    if (!all_fit) {
      report_.mismatched.push_back(name);
      return false;
    }
    const Source& first = target.sources.front();
    for (const Source& other : std::span(target.sources).subspan(1)) {
      if (same_values(first.tensor(), other.tensor())) continue;
      has_conflict_ = true;
      problems_ += fmt::format("\n  conflicting: tensors {} and {} differ, but both are for {}",
                               describe(first), describe(other), in_quotes(name));
    }
    return true;
  }

  [[noreturn]] void refuse_all() const {
    const std::string& path = files_.front().path();
    refuse(
        "{}: the tensors do not fit the parameters, so none was loaded; the options of "
        "load_weights can rename or ignore some{}",
        files_.size() == 1 ? path : fmt::format("{} and {} more", path, files_.size() - 1),
        problems_);
  }

  Tensor new_value(const Target& target) const {
    const Context context = target.parameter.value().context();
    const DType current = target.parameter.value().dtype();
    const Source& source = target.sources.front();
    const Tensor stored = source.entry->stored_dtype == to_string(current)
                              ? source.file->stored_tensor(source.entry->name)
                              : source.tensor();
    // Nothing can be converted to a block type.
    const bool converts = is_float(current) && !options_.keep_stored_dtypes;
    const DType dtype = converts ? current : stored.dtype();
    if (dtype == stored.dtype() && (!stored.is_placeholder() || stored.context() == context)) {
      return stored.to(context);
    }
    return context.placeholder(stored.shape(), dtype,
                               detail::LazyConversion{stored, context, dtype});
  }

  const std::vector<TensorFile>& files_;
  const LoadOptions& options_;
  std::vector<Target> targets_;
  LoadReport report_;
  /// One line for each.
  std::string problems_;
  bool has_conflict_ = false;
};

}  // namespace

LoadReport load_weights(const std::vector<NamedParameter>& parameters,
                        const std::vector<TensorFile>& files, const LoadOptions& options) {
  return Mapper(parameters, files, options).load();
}

LoadReport load_weights(const std::vector<NamedParameter>& parameters, const std::string& path,
                        const LoadOptions& options) {
  // With no parameters, as for plain SGD's state, any context can list the file.
  const Context context = parameters.empty() || !parameters.front().parameter.defined()
                              ? Context::open({.threads = 1})
                              : parameters.front().parameter.value().context();
  return load_weights(parameters, {open_tensor_file(context, path)}, options);
}

LoadReport load_weights(const nn::Layer& network, const std::vector<TensorFile>& files,
                        const LoadOptions& options) {
  return load_weights(network.named_parameters(), files, options);
}

LoadReport load_weights(const nn::Layer& network, const std::string& path,
                        const LoadOptions& options) {
  return load_weights(network.named_parameters(), path, options);
}

void save_weights(const std::vector<NamedParameter>& parameters, const std::string& path,
                  const Metadata& metadata) {
  std::vector<NamedTensor> tensors;
  for (const Target& target : group_ties("save_weights", parameters)) {
    tensors.push_back({target.names.front(), target.parameter.value()});
  }
  write_safetensors(path, tensors, metadata);
}

void save_weights(const nn::Layer& network, const std::string& path, const Metadata& metadata) {
  save_weights(network.named_parameters(), path, metadata);
}

}  // namespace ferrule
