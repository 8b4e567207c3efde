// Solves A x = b for a sparse, symmetric, positive definite A, with three barriers a round.
#include <cstdint>
#include <random>

#include "example.h"

namespace wf = warpfold;

namespace {

// The reductions ride on the barriers that the steps need anyway. `T` is the type of `values`.
const wf::LoopSource solve{
    .name = "conjugate gradients",
    .inputs = {{"values"}, {"columns", wf::i32}, {"row_starts", wf::i32}, {"b"}},
    .outputs = {{"x"}, {"r"}, {"p"}, {"q"}},
    .parameters = {{"tolerance"}},
    .state = {{"last_squares"}},
    .reductions = {{"squares", wf::ops::dot}, {"curvature", wf::ops::dot}},
    .before = R"(
for (i64 i : this_grid().strided(x.size())) {
  x[i] = 0;
  p[i] = r[i] = b[i];
  squares.add(r[i], r[i]);
})",
    .steps = {{"multiply", R"(
state.last_squares = squares.total();
for (i64 i : this_grid().strided(x.size())) {
  T sum = 0;
  for (i32 k = row_starts[i]; k < row_starts[i + 1]; ++k) sum += values[k] * p[columns[k]];
  q[i] = sum;
  curvature.add(p[i], sum);
})"},
              {"descend", R"(
const T alpha = state.last_squares / curvature.total();
for (i64 i : this_grid().strided(x.size())) {
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
  squares.add(r[i], r[i]);
})"},
              {"turn", R"(
const T beta = squares.total() / state.last_squares;
for (i64 i : this_grid().strided(x.size())) p[i] = r[i] + beta * p[i];)"}},
    .condition = "return sqrt(squares.total()) <= tolerance;"};

struct SparseMatrix {
  std::vector<double> values;
  std::vector<std::int32_t> columns;
  std::vector<std::int32_t> row_starts{0};
};

// Heat that spreads over a square plate, and leaks from it.
SparseMatrix plate(int side) {
  SparseMatrix matrix;
  for (int i = 0; i < side * side; ++i) {
    for (const auto& [is_there, column] : {std::pair{i >= side, i - side},
                                           {i % side > 0, i - 1},
                                           {true, i},
                                           {i % side + 1 < side, i + 1},
                                           {i / side + 1 < side, i + side}}) {
      if (!is_there) continue;
      matrix.values.push_back(column == i ? 4.5 : -1);
      matrix.columns.push_back(column);
    }
    matrix.row_starts.push_back(static_cast<std::int32_t>(matrix.values.size()));
  }
  return matrix;
}

std::vector<double> gauss_seidel(const SparseMatrix& matrix, const std::vector<double>& b) {
  std::vector<double> x(b.size());
  for (int sweep = 0; sweep < 200; ++sweep) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      double residual = b[i];
      for (int k = matrix.row_starts[i]; k < matrix.row_starts[i + 1]; ++k) {
        residual -= matrix.values[k] * x[matrix.columns[k]];
      }
      x[i] += residual / 4.5;
    }
  }
  return x;
}

void conjugate_gradients(const wf::Engine& engine) {
  const SparseMatrix matrix = plate(60);
  const std::size_t size = matrix.row_starts.size() - 1;
  std::mt19937 random(2);
  std::vector<double> heat(size);
  for (double& source : heat) source = static_cast<double>(random() % 100);

  wf::Buffer values = example::upload(engine, matrix.values);
  wf::Buffer columns = example::upload(engine, matrix.columns);
  wf::Buffer row_starts = example::upload(engine, matrix.row_starts);
  wf::Buffer b = example::upload(engine, heat);
  wf::Buffer vectors = engine.allocate(4 * size * sizeof(double));
  wf::Buffer outcome = engine.allocate(2 * sizeof(std::int64_t));
  const auto vector = [&](std::size_t number) {
    return wf::View{static_cast<double*>(vectors.data()) + number * size, wf::f64, {size}};
  };

  const wf::View status{outcome.data(), wf::i64, {2}};
  engine.iterate_until(wf::Loop(solve),
                       {{"values", {values.data(), wf::f64, {matrix.values.size()}}},
                        {"columns", {columns.data(), wf::i32, {matrix.columns.size()}}},
                        {"row_starts", {row_starts.data(), wf::i32, {size + 1}}},
                        {"b", {b.data(), wf::f64, {size}}},
                        {"x", vector(0)},
                        {"r", vector(1)},
                        {"p", vector(2)},
                        {"q", vector(3)},
                        {"tolerance", 1e-6}},
                       status, {.max_rounds = 100, .threads = 256});

  example::show_status(engine.fetch_status(status));
  example::show("temperatures", vectors, gauss_seidel(matrix, heat));
}

}  // namespace

int main() { return example::run(conjugate_gradients); }
