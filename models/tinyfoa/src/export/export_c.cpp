#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "export/c_program.hpp"
#include "export/c_text.hpp"
#include "ferrule/tinyfoa/export.hpp"
#include "model.hpp"

namespace ferrule::tinyfoa {
namespace {

void add_strings(CProgram& program, const std::string& name, const std::vector<std::string>& all) {
  size_t bytes = 0;
  for (const std::string& text : all) bytes += sizeof(uint32_t) + text.size() + 1;
  program.list(fmt::format("const char* const {}[{}]", name, all.size()),
               map_to_vector(all, c_string), bytes);
}

std::string describe_column(const data::Column& column) {
  if (column.kind == data::Column::Kind::boolean) return "1 for true, 0 for false";
  if (column.categories.empty()) return column.fill ? "a number, or NAN for a blank" : "a number";
  std::string text = "one of";
  for (size_t index = 0; index < column.categories.size(); ++index) {
    const std::string& name = column.categories[index];
    text += fmt::format("\n *         {} for {}", index,
                        name.empty() ? "a blank" : c_comment_text(name));
  }
  return text;
}

/// For the header's comment.
std::string describe_sample(const Schema& schema) {
  const std::vector<data::Column> columns = sample_columns(schema);
  if (columns.empty()) {
    return fmt::format("{} values in row-major order, in the training data's units{}.",
                       schema.sample_shape,
                       schema.sample_shape.rank() > 1 ? ": from 0 to 255 for image files" : "");
  }
  std::string text = schema.window ? fmt::format("{} rows of the log, the oldest first. Each has:",
                                                 schema.window->length)
                                   : "one row of the table:";
  for (size_t index = 0; index < columns.size(); ++index) {
    const std::string& name = columns[index].name;
    text += fmt::format("\n *   [{}] {}{}", index, name.empty() ? "" : c_comment_text(name) + ": ",
                        describe_column(columns[index]));
  }
  return text;
}

std::string header_of(const Schema& schema, const std::string& prefix) {
  std::string sizes = fmt::format("#define {0}_CLASS_COUNT {1}\n#define {0}_SAMPLE_SIZE {2}\n",
                                  prefix, schema.class_count(), schema.reading_count());
  std::string names =
      fmt::format("extern const char* const {0}_classes[{0}_CLASS_COUNT];\n", prefix);
  if (const size_t columns = sample_columns(schema).size(); columns > 0) {
    sizes += fmt::format("#define {}_COLUMN_COUNT {}\n", prefix, columns);
    names += fmt::format("extern const char* const {0}_columns[{0}_COLUMN_COUNT];\n", prefix);
  }
  if (schema.window) {
    sizes += fmt::format("#define {0}_WINDOW {1}\n#define {0}_HOP {2}\n", prefix,
                         schema.window->length, schema.window->hop);
  }
  return fmt::format(R"({0}#ifndef FERRULE_EXPORT_{1}_H
#define FERRULE_EXPORT_{1}_H

#ifdef __cplusplus
extern "C" {{
#endif

{2}
{3}
/* Returns the index of the sample's class, or -1 if it has a value that the model cannot read.
 * `scores` may be null, or gets one for each class; they add up to 1. It works in static buffers,
 * so two calls must not overlap.
 *
 * The sample is raw: {4}
 */
int {1}_predict(const float* sample, float* scores);

#ifdef __cplusplus
}}
#endif

#endif
)",
                     kExportBanner, prefix, sizes, names, describe_sample(schema));
}

}  // namespace

CExport export_c(const Network& network, const std::string& name) {
  // The deepest chain of calls, with libm's.
  constexpr size_t kStackBytes = 192;
  constexpr size_t kWindowStackBytes = 768;
  const Model& model = NetworkAccess::model(network);
  const Schema& schema = model.schema();
  if (!model.context().holds_values()) refuse("export: this backend holds no values");
  if (name.empty() || name != printable(name) || name.find_first_of("\"'\\/?") != name.npos) {
    refuse("export: C cannot include a header named {}; use letters, digits and _",
           in_quotes(name + ".h"));
  }
  const std::string prefix = c_identifier(name);

  CProgram program;
  add_strings(program, prefix + "_classes", schema.class_names);
  if (const std::vector<data::Column> columns = sample_columns(schema); !columns.empty()) {
    add_strings(program, prefix + "_columns", map_to_vector(columns, &data::Column::name));
  }
  add_layer_steps(program, model, add_input_steps(program, model));
  return {.prefix = prefix,
          .header = header_of(schema, prefix),
          .source = fmt::format("{}#include \"{}.h\"\n\n#include <math.h>\n#include <stdint.h>\n"
                                "{}{}\n{}\nint {}_predict(const float* sample, float* scores) "
                                "{{\n{}}}\n",
                                kExportBanner, name, program.functions, program.constants,
                                program.buffers, prefix, program.steps),
          .constant_bytes = program.constant_bytes,
          .code_bytes = program.code_bytes,
          .buffer_bytes = program.buffer_bytes,
          .stack_bytes = schema.window ? kWindowStackBytes : kStackBytes};
}

}  // namespace ferrule::tinyfoa
