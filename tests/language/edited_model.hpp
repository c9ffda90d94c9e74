#pragma once

#include <functional>
#include <map>

#include "ferrule/gguf.hpp"
#include "io/gguf_bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/logits.hpp"

// Copies of the fixtures, changed to look as other programs save them.
namespace ferrule::test {

inline std::string language_file(const std::string& name) {
  return source_dir() / "tests/language" / name;
}

/// The last logits for the tokens of the fixture `name`.
inline Tensor last_logits(const std::string& path, const std::string& name,
                          const std::string& adapter = "") {
  const Context highway = context("highway");
  return language::Model::load(highway, path, {.cache_dtype = DType::f32, .adapter = adapter})
      .feed(read_npy(highway, language_file("fixtures/" + name + ".tokens.npy")));
}

/// How far those are from the last row of a file.
inline double error_against(const Tensor& logits, const std::string& file) {
  const Tensor wanted = read_npy(logits.context(), language_file(file + ".logits.npy"));
  return largest_difference(logits, wanted.slice(0, wanted.shape(0) - 1, wanted.shape(0)));
}

inline double error_against_fixture(const std::string& path, const std::string& name) {
  return error_against(last_logits(path, name), "fixtures/" + name);
}

class EditedFolder {
 public:
  /// A later folder's files are added to the first's.
  explicit EditedFolder(std::initializer_list<std::string> sources) {
    for (const std::string& source : sources) {
      for (const auto& file : std::filesystem::directory_iterator(language_file(source))) {
        folder_.write(file.path().filename(), read_file(file.path()));
      }
    }
  }

  std::string path() const { return folder_.path(); }
  void replace(const std::string& file, const std::string& from, const std::string& to) const {
    std::string text = read_file(folder_.path() / file);
    BOOST_REQUIRE_MESSAGE(text.find(from) != std::string::npos, file << " lacks " << from);
    folder_.write(file, text.replace(text.find(from), from.size(), to));
  }
  /// Gives each tensor whose name holds `from` another one.
  void rename(const std::string& from, const std::string& to,
              const std::string& file = "model.safetensors") const {
    const TensorFile stored = read_safetensors(context(), folder_.path() / file);
    std::vector<NamedTensor> tensors;
    for (const TensorFile::Entry& entry : stored.entries()) {
      std::string name = entry.name;
      if (const size_t at = name.find(from); at != name.npos) name.replace(at, from.size(), to);
      tensors.push_back({name, stored.tensor(entry.name)});
    }
    write_safetensors(folder_.path() / file, tensors);
  }

 private:
  TempDir folder_;
};

/// Of an f32 file without a tokenizer or lists. Keys go without the architecture's prefix.
class EditedGguf {
 public:
  explicit EditedGguf(const std::string& name)
      : file_(GgufFile::open(context(), language_file("fixtures/" + name + ".gguf"))),
        prefix_(std::string(file_.text("general.architecture")) + ".") {
    for (const std::string& key : file_.keys()) {
      if (!key.starts_with(prefix_)) continue;
      const std::string setting = key.substr(prefix_.size());
      if (setting == "rope.scaling.type") {
        set(setting, std::string(file_.text(key)));
      } else {
        set(setting, file_.real(key));
      }
    }
    for (const TensorFile::Entry& entry : file_.tensors().entries()) {
      add_tensor(entry.name, file_.tensors().tensor(entry.name));
    }
  }

  EditedGguf& set(const std::string& key, double value) {
    values_[key] = gguf_bytes::u32(gguf_bytes::kF32) + gguf_bytes::raw(static_cast<float>(value));
    return *this;
  }
  EditedGguf& set(const std::string& key, const std::string& value) {
    values_[key] = gguf_bytes::u32(gguf_bytes::kText) + gguf_bytes::text(value);
    return *this;
  }
  EditedGguf& erase(const std::string& key) {
    BOOST_REQUIRE_MESSAGE(values_.erase(key) == 1, "there is no " << key);
    return *this;
  }
  EditedGguf& rename(const std::string& from, const std::string& to) {
    values_[to] = values_[from];
    return erase(from);
  }
  EditedGguf& add_tensor(const std::string& name, const Tensor& tensor) {
    std::vector<uint64_t> extents(tensor.shape().begin(), tensor.shape().end());
    std::ranges::reverse(extents);
    contents_.tensors.push_back(gguf_bytes::tensor(name, extents, contents_.data.size()));
    for (const float value : tensor.to_vector()) contents_.data += gguf_bytes::raw(value);
    while (contents_.data.size() % contents_.alignment != 0) contents_.data += '\0';
    return *this;
  }
  /// Appends copies of the first layer.
  EditedGguf& with_layers(int64_t count) {
    for (int64_t layer = file_.integer(prefix_ + "block_count"); layer < count; ++layer) {
      for (const TensorFile::Entry& entry : file_.tensors().entries()) {
        if (!entry.name.starts_with("blk.0.")) continue;
        add_tensor("blk." + std::to_string(layer) + entry.name.substr(5),
                   file_.tensors().tensor(entry.name));
      }
    }
    return set("block_count", static_cast<double>(count));
  }

  /// Writes a new file.
  std::string path() {
    contents_.keys = {
        gguf_bytes::text_key("general.architecture", prefix_.substr(0, prefix_.size() - 1))};
    for (const auto& [key, value] : values_) {
      contents_.keys.push_back(gguf_bytes::text(prefix_ + key) + value);
    }
    return folder_.write(std::to_string(++written_) + ".gguf", gguf_bytes::gguf(contents_));
  }

 private:
  GgufFile file_;
  std::string prefix_;
  std::map<std::string, std::string> values_;
  gguf_bytes::Contents contents_;
  TempDir folder_;
  int written_ = 0;
};

}  // namespace ferrule::test
