#include "base/text.hpp"
#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

/// A tensor with a label for each dimension. Those of an ellipsis are digits, counted from its end.
struct Term {
  Tensor tensor;
  std::string labels;
};

bool has_label(const std::string& labels, char label) {
  return labels.find(label) != std::string::npos;
}

std::string spelled_out(std::string labels, int64_t ellipsis_rank) {
  const size_t dots = labels.find("...");
  std::string digits;
  if (dots != std::string::npos) {
    labels.erase(dots, 3);
    for (int64_t dim = ellipsis_rank; dim-- > 0;) digits += static_cast<char>('0' + dim);
  }
  for (const char label : labels) {
    if (ascii_lower(label) == ascii_upper(label))
      refuse("its equation has a label that is no letter");
  }
  return labels.insert(std::min(dots, labels.size()), digits);
}

Tensor arranged(const Term& term, const std::string& order) {
  Dims dims;
  for (const char label : order) dims.push_back(static_cast<int64_t>(term.labels.find(label)));
  return permute(term.tensor, dims);
}

Term with_diagonals_taken(Term term) {
  for (size_t first = 0; first < term.labels.size(); ++first) {
    const size_t second = term.labels.find(term.labels[first], first + 1);
    if (second == std::string::npos) continue;
    const int64_t extent = term.tensor.shape()[first];
    if (term.tensor.shape()[second] != extent) refuse("a repeated label has two extents");
    Dims dims;
    std::string labels;
    for (size_t dim = 0; dim < term.labels.size(); ++dim) {
      if (dim == first || dim == second) continue;
      dims.push_back(static_cast<int64_t>(dim));
      labels += term.labels[dim];
    }
    const Dims pair{static_cast<int64_t>(first), static_cast<int64_t>(second)};
    const Tensor squares = flatten(permute(term.tensor, joined(dims, pair)), -2);
    return with_diagonals_taken(
        {slice(squares, -1, 0, extent * extent, extent + 1), labels + term.labels[first]});
  }
  return term;
}

Term summed_to(const Term& term, const std::string& needed) {
  Dims dims;
  std::string labels;
  for (size_t dim = 0; dim < term.labels.size(); ++dim) {
    if (has_label(needed, term.labels[dim])) {
      labels += term.labels[dim];
    } else {
      dims.push_back(static_cast<int64_t>(dim));
    }
  }
  return {dims.empty() ? term.tensor : sum(term.tensor, dims), labels};
}

/// As one batched product: [batch, rows, inner] times [batch, inner, columns].
Term contracted(Term a, Term b, const std::string& needed) {
  a = summed_to(a, needed + b.labels);
  b = summed_to(b, needed + a.labels);
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (const char label : a.labels) {
    (!has_label(b.labels, label) ? rows : has_label(needed, label) ? batch : inner) += label;
  }
  for (const char label : b.labels) {
    if (!has_label(a.labels, label)) columns += label;
  }
  const auto shape_of = [&](const std::string& labels) {
    Shape shape;
    for (const char label : labels) {
      const auto extent_in = [&](const Term& term) {
        return has_label(term.labels, label) ? term.tensor.shape()[term.labels.find(label)] : 1;
      };
      shape.push_back(extent_in(a) == 1 ? extent_in(b) : extent_in(a));
    }
    return shape;
  };
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    const std::string order = batch + down + across;
    return reshape(broadcast(arranged(term, order), shape_of(order)),
                   {shape_of(batch).element_count(), shape_of(down).element_count(),
                    shape_of(across).element_count()});
  };
  const std::string labels = batch + rows + columns;
  return {
      reshape(any_matmul(matrices(a, rows, inner), matrices(b, inner, columns)), shape_of(labels)),
      labels};
}

Tensor einsum(const Call& call) {
  std::string equation = call.text("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<std::string> given = split_text(equation.substr(0, arrow), ',');
  if (given.size() != call.input_count()) {
    refuse("its equation has {} for {}", counted(given.size(), "term"),
           counted(call.input_count(), "input"));
  }
  std::vector<Term> terms;
  std::string all;
  int64_t ellipsis_rank = 0;
  for (const std::string& text : given) {
    const Tensor x = call[terms.size()];
    const int64_t spare = x.rank() - std::ssize(spelled_out(text, 0));
    const std::string labels = spelled_out(text, spare);
    if (std::ssize(labels) != x.rank()) refuse("{} does not fit {}", in_quotes(text), x);
    ellipsis_rank = std::max(ellipsis_rank, spare);
    all += labels;
    terms.push_back(with_diagonals_taken({x, labels}));
  }
  std::string output = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; label <= 'z' && arrow == std::string::npos; ++label) {
    if (std::ranges::count(all, label) == 1) output += label;
  }
  output = spelled_out(output, ellipsis_rank);
  for (const char label : output) {
    if (!has_label(all, label)) refuse("no input has the output's label {}", label);
  }
  Term result = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contracted(result, terms[next], needed);
  }
  return arranged(summed_to(result, output), output);
}

constexpr auto kEinsum = std::to_array<Operator>({
    {"Einsum", 12, "F*", "equation!", einsum},
});

}  // namespace

Operators einsum_operators() { return kEinsum; }

}  // namespace ferrule::onnx
