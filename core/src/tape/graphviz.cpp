#include <algorithm>
#include <utility>

#include "base/quoting.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "tape/recording.hpp"

namespace ferrule {
namespace detail {
namespace {

// Graphviz reads backslash sequences and HTML entities in labels, and needs valid UTF-8.
std::string escaped(std::string_view text) {
  std::string result;
  const char* line_break = "";
  for (std::string line : split_text(text, '\n')) {
    result += std::exchange(line_break, "\\n");
    std::ranges::replace(line, '\t', ' ');
    for (const char character : printable(line)) {
      if (character == '"' || character == '\\') result += '\\';
      result += character;
      if (character == '&') result += "amp;";
    }
  }
  return result;
}

template <class Number>
std::string number_at(const std::byte* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof(number));
  return fmt::format("{}", number);
}

std::string field_text(const AttributeField& field, const Attributes& attrs) {
  std::string numbers;
  for (size_t index = 0; index < field.count; ++index) {
    const std::byte* bytes = attrs.data() + field.offset + index * sizeof(int64_t);
    if (index != 0) numbers += ", ";
    numbers += field.is_real ? number_at<double>(bytes) : number_at<int64_t>(bytes);
  }
  return fmt::format("{} = {}", field.name, field.count == 1 ? numbers : "[" + numbers + "]");
}

std::string op_text(const Node& node) {
  std::string text = fmt::format("{}{}\n", node.op->name, node.in_place ? " (in place)" : "");
  for (const AttributeField& field : node.op->attributes) {
    text += field_text(field, node.attrs) + "\n";
  }
  return text;
}

std::string edges_into(const Node& node) {
  std::string edges;
  for (size_t position = 0; position < node.inputs.size(); ++position) {
    edges += fmt::format("  v{} -> v{}{};\n", node.inputs[position], node.output,
                         node.inputs.size() > 1 ? fmt::format(" [label=\"{}\"]", position) : "");
  }
  return edges;
}

}  // namespace
}  // namespace detail

std::string Tape::to_graphviz(const std::vector<Label>& labels) const {
  const std::vector<detail::Value>& values = recording_->values();
  std::vector<std::string> texts(values.size());
  for (const Label& label : labels) {
    // A list of all of a network's parameters may hold some that this run did not use.
    if (const auto index = recording_->first_value(label.tensor))
      texts[*index] += label.text + "\n";
  }
  std::string edges;
  for (const detail::Node& node : recording_->nodes()) {
    texts[node.output] += detail::op_text(node);
    edges += detail::edges_into(node);
  }

  std::string graph = "digraph tape {\n  node [shape=box];\n";
  for (size_t index = 0; index < values.size(); ++index) {
    const detail::Value& value = values[index];
    const bool is_source = value.source.defined();
    const std::string text = fmt::format("{}{}{}{}", texts[index], value.spec.dtype,
                                         value.spec.shape, is_source ? "\nrequires grad" : "");
    graph += fmt::format("  v{} [label=\"{}\"{}{}];\n", index, detail::escaped(text),
                         value.external.defined() ? ", shape=ellipse" : "",
                         is_source ? ", style=filled" : "");
  }
  return graph + edges + "}\n";
}

}  // namespace ferrule
