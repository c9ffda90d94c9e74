#pragma once

#include <map>

#include "cases/entries/attribute_reader.hpp"
#include "expectation.hpp"
#include "ferrule/conformance.hpp"
#include "ferrule/io.hpp"

namespace ferrule::conformance {

constexpr std::string_view kCaseSuffix = ".safetensors";
constexpr std::string_view kCaseFormatVersion = "1";

/// What a case file holds, checked as far as that is possible without calling its op.
///
/// Beyond the entries of a public op's case, save_case writes:
///   format_version  kCaseFormatVersion
///   level           "slot": the attributes are the fields of the slot's C struct
///   layout          a JSON object with each input's strides and byte offset, the result's shape,
///                   dtype and strides, and the flags of a Sample
///   bounds.N        a U8 tensor, 8 bytes to a row: the f64 bound of each element of out.N, which
///                   is exact if it has none. These override rtol and atol.
struct CaseContents {
  std::string path;
  std::string op;
  AttributeReader attributes{"{}"};
  std::vector<Tensor> inputs;
  std::vector<Expectation> outputs;
  Tensor upstream;
  /// By input.
  std::map<size_t, Expectation> gradients;
  bool refused = false;
  /// Set for a file that save_case wrote.
  std::optional<Sample> sample;
  /// Why the case cannot run, if it needs a dtype that Ferrule lacks.
  std::string lacking;
  /// The most memory that its call may take, going by the size of its tensors.
  uint64_t memory_limit = 0;
};

/// Refuses a case that needs more bytes than its limit. `what` is "its call", for example.
void check_memory(const CaseContents& contents, std::string_view what, double bytes);

/// The tensors belong to `reference`. A file that is no valid case is an InputError that names it.
CaseContents read_case(const std::string& path, const Context& reference);
/// The rest of run_case_file.
void run_case(const CaseContents& contents, const Context& backend, Result& result);

/// Null if no slot has the name.
const detail::OpDefinition* find_slot(std::string_view op);
/// A slot's attribute struct from the fields of those names. Absent ones are zero.
detail::Attributes read_fields(const detail::OpDefinition& op, AttributeReader& attributes);

/// Zeroed memory of the context's first backend, seen with these strides from this offset.
Tensor laid_out(const Context& context, const detail::TensorSpec& spec, const Dims& strides,
                size_t byte_offset = 0);
/// A copy in the memory of the context's first backend, with the same strides and offset.
Tensor copy_with_layout(const Tensor& tensor, const Context& context);

}  // namespace ferrule::conformance
