#include <algorithm>
#include <filesystem>
#include <map>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "ferrule/io.hpp"
#include "io/formats.hpp"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSingleName = "model.safetensors";
constexpr std::string_view kIndexName = "model.safetensors.index.json";

/// The names of the tensors in each shard. A shard may be a link, as in Hugging Face's cache.
std::map<std::string, std::vector<std::string>> read_index(const std::string& path) {
  const detail::MappedFile file(path);
  const std::string_view text = detail::as_text(file);
  if (!text.starts_with('{') && !detail::starts_like_safetensors(text)) {
    detail::refuse_other_formats(path, text, "an index of shards");
  }
  const Json index = parse_json(path, text);
  const Json& places = member(index, "weight_map");
  if (!places.is_object() || places.empty()) {
    refuse("{}: it has no \"weight_map\" object that lists tensors", path);
  }
  std::map<std::string, std::vector<std::string>> shards;
  for (const auto& [tensor, place] : places.items()) {
    const std::string name = place.is_string() ? place.get<std::string>() : "";
    if (name.empty() || name == "." || name == ".." ||
        name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      refuse("{}: the shard of tensor {} must be the name of a file in this folder, not {}", path,
             in_quotes(tensor), in_quotes(name));
    }
    shards[name].push_back(tensor);
  }
  return shards;
}

void check_each_tensor_is_once(const std::string& folder, const std::vector<TensorFile>& shards) {
  std::map<std::string_view, std::string_view> holders;
  for (const TensorFile& shard : shards) {
    for (const TensorFile::Entry& entry : shard.entries()) {
      const auto [first, is_new] = holders.emplace(entry.name, shard.path());
      if (is_new) continue;
      refuse("{}: tensor {} is in both {} and {}", folder, in_quotes(entry.name), first->second,
             shard.path());
    }
  }
}

std::vector<TensorFile> open_shards(const Context& context, const fs::path& folder) {
  const std::string index = folder / kIndexName;
  std::vector<TensorFile> shards;
  for (const auto& [name, tensors] : read_index(index)) {
    if (!is_present(folder / name)) {
      refuse("{}: its shard {} is missing; download it into this folder", index, in_quotes(name));
    }
    shards.push_back(read_safetensors(context, folder / name));
    for (const std::string& tensor : tensors) {
      if (shards.back().contains(tensor)) continue;
      refuse("{}: it lists tensor {} in the shard {}, which lacks it", index, in_quotes(tensor),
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
  if (error) refuse("{}: cannot open it as a folder: {}", folder, error.message());
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (name.ends_with(".gguf")) {
      refuse("{}: this is a folder; name a GGUF file in it, such as {}", folder, in_quotes(name));
    }
    if (name.ends_with(".safetensors")) {
      refuse("{}: this folder has {}, but neither {} nor {}, which lists the shards", folder,
             in_quotes(name), kSingleName, kIndexName);
    }
  }
  for (const std::string& name : names) {
    if (!name.starts_with("pytorch_model") || !name.ends_with(".bin")) continue;
    refuse("{}: its weights are in {}, a Python pickle; get or export them as safetensors", folder,
           in_quotes(name));
  }
  refuse("{}: this folder has neither {} nor {}", folder, kSingleName, kIndexName);
}

}  // namespace

std::vector<TensorFile> open_weight_folder(const Context& context, const std::string& folder) {
  // As in transformers, the single file wins.
  const fs::path single = fs::path(folder) / kSingleName;
  if (is_present(single)) return {read_safetensors(context, single)};
  if (is_present(fs::path(folder) / kIndexName)) return open_shards(context, folder);
  refuse_folder(folder);
}

}  // namespace ferrule
