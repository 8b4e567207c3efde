// Statistics of a matrix, of its transpose and of a slice, none of which is copied.
#include <cstdint>

#include "example.h"

namespace wf = warpfold;

namespace {

void strided_statistics(const wf::Engine& engine) {
  wf::Buffer matrix = example::upload<float>(engine, {1, 8, 3, 4,  //
                                                      5, 2, 9, 4,  //
                                                      3, 5, 0, 4});
  auto* items = static_cast<float*>(matrix.data());
  wf::Buffer results = engine.allocate(6 * sizeof(std::int64_t));

  engine.reduce({items, wf::f32, {3, 4}}, {results.data(), wf::f32, {4}}, wf::ops::var,
                {.over = wf::axis(0), .parameters = {{"correction", 1}}});
  example::show<float>("sample variance of each column", results, {4, 9, 21, 0});

  const wf::View transpose{items, wf::f32, {4, 3}, {1, 4}};
  engine.reduce(transpose, {results.data(), wf::i64, {4}}, wf::ops::argmax, {.over = wf::axis(1)});
  example::show<std::int64_t>("argmax of each row of the transpose", results, {1, 0, 1, 0});

  // matrix[::-1, ::2]
  const wf::View slice{items + 8, wf::f32, {3, 2}, {-4, 2}};
  engine.scan(slice, {results.data(), wf::f32, {3, 2}}, wf::ops::sum, {.over = wf::axis(0)});
  example::show<float>("running sums down the slice", results, {3, 0, 8, 9, 9, 12});
}

}  // namespace

int main() { return example::run(strided_statistics); }
