// Each `case` is a field's number in onnx.proto.
#include "file/model_file.hpp"

#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/text.hpp"
#include "file/message.hpp"

namespace ferrule::onnx {
namespace {

/// Of nodes, names, attributes and so on. Two bytes of a file can ask for a hundred in memory.
constexpr int64_t kMaxEntries = 8'000'000;

std::string domain_named(std::string_view name) {
  return name == "ai.onnx" ? "" : std::string(name);
}

std::pair<std::string, std::string> read_key_and_value(Message message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    if (message.field() == 1)
      entry.first = message.text();
    else if (message.field() == 2)
      entry.second = message.text();
  }
  return entry;
}

void read_opset(Message message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    if (message.field() == 1)
      domain = domain_named(message.bytes());
    else if (message.field() == 2)
      version = message.integer();
  }
  opsets[domain] = version;
}

/// Each integer's low bytes, which for f16 and bf16 are the bits.
std::string packed(const std::vector<int64_t>& integers, size_t width) {
  std::string bytes;
  for (const int64_t& value : integers) bytes.append(reinterpret_cast<const char*>(&value), width);
  return bytes;
}

Attribute::Kind attribute_kind(int64_t type) {
  const bool is_known = type >= 0 && type <= static_cast<int64_t>(Attribute::Kind::texts);
  return is_known ? static_cast<Attribute::Kind>(type) : Attribute::Kind::other;
}

class FileReader {
 public:
  FileReader(std::string path, std::string_view bytes) : path_(std::move(path)), bytes_(bytes) {}

  void read(ModelFile& model) {
    bool has_graph = false;
    std::string version;
    for (Message message(bytes_); next(message);) {
      switch (message.field()) {
        case 1:
          model.ir_version = message.integer();
          break;
        case 2:
          model.producer = message.text();
          break;
        case 3:
          version = message.text();
          break;
        case 7:
          model.graph = read_graph(message.message(), 0);
          has_graph = true;
          break;
        case 8:
          read_opset(message.message(), model.opsets);
          break;
        case 14:
          model.metadata.insert(read_key_and_value(message.message()));
          break;
        case 25:
          read_function(message.message(), model);
          break;
        default:
          break;
      }
    }
    if (!has_graph || model.opsets.empty()) {
      refuse("it is damaged, or no ONNX model: it has no {}", has_graph ? "opset" : "graph");
    }
    if (!version.empty()) model.producer += " " + version;
    model.data_files.assign(data_files_.begin(), data_files_.end());
  }

 private:
  bool next(Message& message) {
    if (!message.next()) return false;
    if (++entries_ > kMaxEntries) refuse("it has more than {} fields", kMaxEntries);
    return true;
  }

  std::shared_ptr<const StoredTensor> read_tensor(Message message) {
    constexpr int64_t kExternal = 1;
    auto tensor = std::make_shared<StoredTensor>();
    std::vector<int64_t> extents;
    std::vector<int64_t> integers;
    std::vector<float> reals;
    std::map<std::string, std::string> external_keys;
    bool is_external = false;
    while (message.next()) {
      switch (message.field()) {
        case 1:
          message.append_to(extents);
          break;
        case 2:
          tensor->type = message.integer();
          break;
        case 3:
          refuse("a tensor is stored in segments, which Ferrule does not join");
        case 4:
          // The first pack of floats is usually the only one, and can then be mapped.
          if (message.is_pack() && tensor->inside.empty() && reals.empty()) {
            tensor->inside = message.bytes();
          } else {
            message.append_to(reals);
          }
          break;
        case 5:
        case 7:
          message.append_to(integers);
          break;
        case 8:
          tensor->name = message.text();
          break;
        case 9:
          tensor->inside = message.bytes();
          break;
        case 13:
          external_keys.insert(read_key_and_value(message.message()));
          break;
        case 14:
          is_external = message.integer() == kExternal;
          break;
        default:
          break;
      }
    }
    blame("tensor " + in_quotes(tensor->name), [&] {
      tensor->shape = Shape(extents);
      tensor->shape.element_count();  // refuses a negative extent and an overflow
      if (is_external) {
        locate_external_data(*tensor, path_, external_keys);
        data_files_.insert(tensor->path);
      } else {
        locate_own_data(*tensor, integers, reals);
      }
      const std::optional<DType> dtype = dtype_for(tensor->type);
      if (dtype && tensor->size != byte_size(tensor->shape, *dtype)) {
        refuse("{}{} needs {} bytes, but it has {}", *dtype, tensor->shape,
               byte_size(tensor->shape, *dtype), tensor->size);
      }
    });
    return tensor;
  }

  void locate_own_data(StoredTensor& tensor, const std::vector<int64_t>& integers,
                       const std::vector<float>& reals) const {
    if (!tensor.inside.empty() && reals.empty()) {
      tensor.path = path_;
      tensor.offset = tensor.inside.data() - bytes_.data();
      tensor.size = tensor.inside.size();
      return;
    }
    if (tensor.type == kFloatType) {
      tensor.decoded = tensor.inside;
      tensor.decoded.append(reinterpret_cast<const char*>(reals.data()),
                            reals.size() * sizeof(float));
    } else if (const std::optional<DType> dtype = dtype_for(tensor.type)) {
      tensor.decoded = packed(integers, block_bytes(*dtype));
    }
    tensor.size = tensor.decoded.size();
  }

  void read_attribute(Message message, int depth, Attributes& attributes) {
    using Kind = Attribute::Kind;
    auto attribute = std::make_shared<Attribute>();
    while (message.next()) {
      switch (message.field()) {
        case 1:
          attribute->name = message.text();
          break;
        case 2:
        case 7:
          message.append_to(attribute->reals);
          break;
        case 3:
        case 8:
          message.append_to(attribute->integers);
          break;
        case 4:
        case 9:
          attribute->texts.push_back(message.text());
          ++entries_;
          break;
        case 5:
          attribute->tensor = read_tensor(message.message());
          break;
        case 6:
          attribute->graph = std::make_shared<Graph>(read_graph(message.message(), depth + 1));
          break;
        case 20:
          attribute->kind = attribute_kind(message.integer());
          break;
        case 21:
          attribute->reference = message.text();
          break;
        default:
          break;
      }
      if (entries_ > kMaxEntries) refuse("it has more than {} fields", kMaxEntries);
    }
    // A writer may leave out a single value that is zero or empty.
    if (attribute->kind == Kind::real) attribute->reals.resize(1);
    if (attribute->kind == Kind::integer) attribute->integers.resize(1);
    if (attribute->kind == Kind::text) attribute->texts.resize(1);
    if (!attributes.emplace(attribute->name, attribute).second) {
      refuse("a node has the attribute {} twice", in_quotes(attribute->name));
    }
  }

  Node read_node(Message message, int depth) {
    Node node;
    while (next(message)) {
      switch (message.field()) {
        case 1:
          node.inputs.push_back(message.text());
          break;
        case 2:
          node.outputs.push_back(message.text());
          break;
        case 3:
          node.name = message.text();
          break;
        case 4:
          node.op = message.text();
          break;
        case 5:
          read_attribute(message.message(), depth, node.attributes);
          break;
        case 7:
          node.domain = domain_named(message.bytes());
          break;
        case 8:
          node.overload = message.text();
          break;
        default:
          break;
      }
    }
    if (node.op.empty()) refuse("it is damaged: a node has no operator");
    return node;
  }

  std::vector<Dimension> read_shape(Message message) {
    std::vector<Dimension> shape;
    while (next(message)) {
      if (message.field() != 1) continue;
      Dimension& dimension = shape.emplace_back();
      for (Message part = message.message(); part.next();) {
        if (part.field() == 2) {
          dimension.name = part.text();
        } else if (part.field() == 1) {
          // Some converters write -1 for an open extent.
          if (const int64_t extent = part.integer(); extent >= 0) dimension.extent = extent;
        }
      }
    }
    return shape;
  }

  void read_type(Message message, Declaration& declared) {
    ValueInfo& info = declared.info;
    while (message.next()) {
      switch (message.field()) {
        case 1:
          for (Message tensor = message.message(); tensor.next();) {
            if (tensor.field() == 1)
              declared.element_type = tensor.integer();
            else if (tensor.field() == 2)
              info.shape = read_shape(tensor.message());
          }
          info.dtype = dtype_for(declared.element_type);
          if (declared.element_type != 0) info.type = type_name(declared.element_type);
          break;
        case 4:
          info.type = "sequence";
          break;
        case 5:
          info.type = "map";
          break;
        case 8:
          info.type = "sparse tensor";
          break;
        case 9:
          info.type = "optional";
          break;
        default:
          break;
      }
    }
  }

  Declaration read_declaration(Message message) {
    Declaration declared;
    while (next(message)) {
      if (message.field() == 1)
        declared.info.name = message.text();
      else if (message.field() == 2)
        read_type(message.message(), declared);
    }
    return declared;
  }

  Graph read_graph(Message message, int depth) {
    if (depth > kMaxNesting) refuse("its subgraphs are nested more than {} deep", kMaxNesting);
    Graph graph;
    while (next(message)) {
      switch (message.field()) {
        case 1:
          graph.nodes.push_back(read_node(message.message(), depth));
          break;
        case 5:
          graph.initializers.push_back(read_tensor(message.message()));
          break;
        case 11:
          graph.inputs.push_back(read_declaration(message.message()));
          break;
        case 12:
          graph.outputs.push_back(read_declaration(message.message()));
          break;
        case 15:
          graph.has_sparse_initializers = true;
          // Its values have its name.
          for (Message sparse = message.message(); next(sparse);) {
            if (sparse.field() == 1) graph.initializers.push_back(read_tensor(sparse.message()));
          }
          break;
        default:
          break;
      }
    }
    return graph;
  }

  void read_function(Message message, ModelFile& model) {
    Function function;
    Node call;
    while (next(message)) {
      switch (message.field()) {
        case 1:
          call.op = message.text();
          break;
        case 4:
          function.body.inputs.push_back({{message.text()}});
          break;
        case 5:
          function.body.outputs.push_back({{message.text()}});
          break;
        case 7:
          function.body.nodes.push_back(read_node(message.message(), 0));
          break;
        case 9:
          read_opset(message.message(), function.opsets);
          break;
        case 10:
          call.domain = domain_named(message.bytes());
          break;
        case 11:
          read_attribute(message.message(), 0, function.defaults);
          break;
        case 13:
          call.overload = message.text();
          break;
        default:
          break;
      }
    }
    const std::string key = function_key(call.domain, call.op, call.overload);
    if (!model.functions.emplace(key, std::move(function)).second) {
      refuse("it defines the function {} twice", in_quotes(key));
    }
  }

  std::string path_;
  std::string_view bytes_;
  int64_t entries_ = 0;
  std::set<std::string> data_files_;
};

}  // namespace

std::string function_key(const std::string& domain, const std::string& name,
                         const std::string& overload) {
  return (domain.empty() ? "" : domain + "::") + name + (overload.empty() ? "" : ":" + overload);
}

ModelFile read_model_file(const Context& host, const std::string& path) {
  ModelFile model;
  // If there is no size, mapping says why.
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  model.mapping = host.mapped({error ? 0 : static_cast<int64_t>(size)}, DType::u8, path);
  if (size == 0) refuse("it is empty");
  const std::string_view bytes(static_cast<const char*>(model.mapping.data()), size);
  if (bytes.starts_with("version https://git-lfs")) {
    refuse("it is a pointer of Git LFS, and not the model; run `git lfs pull`");
  }
  try {
    FileReader(path, bytes).read(model);
  } catch (const protozero::end_of_buffer_exception&) {
    refuse("it is cut short or damaged, or no ONNX model: a field runs past the end");
  } catch (const protozero::exception& damage) {
    refuse("it is damaged, or no ONNX model: protobuf's {}", damage.what());
  }
  return model;
}

bool is_onnx_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return false;
  if (ascii_lower(path).ends_with(".onnx")) return true;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  // A model starts with the field ir_version. The length of a safetensors header may start with
  // the same byte, but ends in zeros.
  constexpr char kIrVersionTag = 8;
  std::array<char, 8> start{};
  std::ifstream(path).read(start.data(), start.size());
  return start[0] == kIrVersionTag && (start[5] != 0 || start[6] != 0 || start[7] != 0);
}

}  // namespace ferrule::onnx
