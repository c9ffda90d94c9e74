// The main function of a product with few rows, which memory bounds. A shader has `product`,
// `lanes` and `steps` among its parameters, and defines `accumulate`.
//
// A team of `lanes` neighbouring threads takes four rows of the weight and up to kRows of x. Lane i
// takes steps i, i + lanes, ... of each, where a step is about 16 bytes of the weight. So a team's
// loads are contiguous, and each part of x that is loaded serves four weights.

layout(constant_id = 8) const uint kRows = 1;
layout(constant_id = 9) const uint kYType = 0;

uint first_row;
uint row_count;
Address weight_rows[4];
vec4 sums[kRows];

void accumulate(uint step);

shared vec4 lane_sums[kRows][kThreads];

void main() {
  // Workgroups that share weights are neighbours, so that the later ones find them in the cache.
  const uint row_groups = kRows == 1 ? 1 : (product.rows + kRows - 1) / kRows;
  const uint self = local_index();
  const uint lane = self & (lanes - 1);
  const uint first_column = 4 * (group_index() / row_groups * (kThreads / lanes) + self / lanes);
  first_row = group_index() % row_groups * kRows;
  row_count = kRows == 1 ? 1 : min(product.rows - first_row, kRows);
  [[unroll]] for (uint j = 0; j < 4; ++j) {
    weight_rows[j] = row_of(product.weight, min(first_column + j, product.columns - 1));
  }

  [[unroll]] for (uint i = 0; i < kRows; ++i) sums[i] = vec4(0);
  for (uint step = lane; step < steps; step += lanes) accumulate(step);

  [[unroll]] for (uint i = 0; i < kRows; ++i) lane_sums[i][self] = sums[i];
  barrier();
  for (uint reach = lanes / 2; reach > 0; reach /= 2) {
    if (lane < reach) {
      [[unroll]] for (uint i = 0; i < kRows; ++i) lane_sums[i][self] += lane_sums[i][self + reach];
    }
    barrier();
  }
  for (uint result = lane; result < 4 * row_count; result += lanes) {
    const uint column = first_column + result % 4;
    const float sum = lane_sums[result / 4][self - lane][result % 4];
    if (column < product.columns) store_sum(product, first_row + result / 4, column, kYType, sum);
  }
}
