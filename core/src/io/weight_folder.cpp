#include <algorithm>
#include <filesystem>
#include <map>

#include "ferrule/io.hpp"
#include "io/formats.hpp"
#include "io/json.hpp"
#include "registry/spelling.hpp"
#include "support/refuse.hpp"

namespace ferrule {
namespace {

namespace fs = std::filesystem;
using detail::Json;
using detail::refuse;
using registry::in_quotes;

constexpr std::string_view kSingleName = "model.safetensors";
constexpr std::string_view kIndexName = "model.safetensors.index.json";

/// A broken link counts, so that opening it reports the cause.
bool is_listed(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// The names of the tensors in each shard. A shard may be a link, as in Hugging Face's cache.
std::map<std::string, std::vector<std::string>> read_index(const std::string& path) {
  const detail::MappedFile file(path);
  const std::string_view text = detail::as_text(file);
  if (!text.starts_with('{') && !detail::starts_like_safetensors(text)) {
    detail::refuse_other_formats(path, text, "an index of shards");
  }
  const Json index = detail::parse_json(path, text);
  const Json* places = index.find("weight_map");
  if (places == nullptr || places->kind != Json::Kind::object || places->items.empty()) {
    refuse(path, "it has no \"weight_map\" object that lists tensors");
  }
  std::map<std::string, std::vector<std::string>> shards;
  for (const Json& place : places->items) {
    const std::string& name = place.text;
    if (place.kind != Json::Kind::string || name.empty() || name == "." || name == ".." ||
        name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      refuse(path, "the shard of tensor {} must be the name of a file in this folder, not {}",
             in_quotes(place.key), in_quotes(name));
    }
    shards[name].push_back(place.key);
  }
  return shards;
}

void check_each_tensor_is_once(const std::string& folder, const std::vector<TensorFile>& shards) {
  std::map<std::string_view, std::string_view> holders;
  for (const TensorFile& shard : shards) {
    for (const TensorFile::Entry& entry : shard.entries()) {
      const auto [first, is_new] = holders.emplace(entry.name, shard.path());
      if (is_new) continue;
      refuse(folder, "tensor {} is in both {} and {}", in_quotes(entry.name), first->second,
             shard.path());
    }
  }
}

std::vector<TensorFile> open_shards(const Context& context, const fs::path& folder) {
  const std::string index = folder / kIndexName;
  std::vector<TensorFile> shards;
  for (const auto& [name, tensors] : read_index(index)) {
    if (!is_listed(folder / name)) {
      refuse(index, "its shard {} is missing; download it into this folder", in_quotes(name));
    }
    shards.push_back(read_safetensors(context, folder / name));
    for (const std::string& tensor : tensors) {
      if (shards.back().contains(tensor)) continue;
      refuse(index, "it lists tensor {} in the shard {}, which lacks it", in_quotes(tensor),
             in_quotes(name));
    }
  }
  check_each_tensor_is_once(folder, shards);
  return shards;
}

/// Says what the folder has in place of weights that can be read.
[[noreturn]] void refuse_folder(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    names.push_back(entry.path().filename());
  }
  if (error) refuse(folder, "cannot open it as a folder: {}", error.message());
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (name.ends_with(".gguf")) {
      refuse(folder, "this is a folder; name a GGUF file in it, such as {}", in_quotes(name));
    }
    if (name.ends_with(".safetensors")) {
      refuse(folder, "this folder has {}, but neither {} nor {}, which lists the shards",
             in_quotes(name), kSingleName, kIndexName);
    }
  }
  for (const std::string& name : names) {
    if (!name.starts_with("pytorch_model") || !name.ends_with(".bin")) continue;
    refuse(folder, "its weights are in {}, a Python pickle; get or export them as safetensors",
           in_quotes(name));
  }
  refuse(folder, "this folder has neither {} nor {}", kSingleName, kIndexName);
}

}  // namespace

std::vector<TensorFile> open_weight_folder(const Context& context, const std::string& folder) {
  // As in transformers, the single file wins.
  const fs::path single = fs::path(folder) / kSingleName;
  if (is_listed(single)) return {read_safetensors(context, single)};
  if (is_listed(fs::path(folder) / kIndexName)) return open_shards(context, folder);
  refuse_folder(folder);
}

}  // namespace ferrule
