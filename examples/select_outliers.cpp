// Keeps the items that lie far from a centre, with their places. One plan serves every threshold.
#include <cstdint>

#include "example.h"

namespace wf = warpfold;

namespace {

void select_outliers(const wf::Engine& engine) {
  const wf::Predicate far{{.inputs = {{"x"}},
                           .keep = "return fabs(x - centre) > reach;",
                           .parameters = {{"centre"}, {"reach"}}}};
  wf::Buffer readings = example::upload<float>(engine, {20, 21, 35, 19, 2, 20, 26});
  wf::Buffer outliers = engine.allocate(7 * sizeof(float));
  wf::Buffer places = engine.allocate(7 * sizeof(std::int64_t));
  wf::Buffer count = engine.allocate(sizeof(std::int64_t));

  const wf::View x{readings.data(), wf::f32, {7}};
  const wf::View kept{outliers.data(), wf::f32, {7}};
  const wf::View how_many{count.data(), wf::i64, {}};
  const wf::View where{places.data(), wf::i64, {7}};
  const wf::Plan plan = engine.plan_select(
      x, kept, how_many, far, {.indices = where, .parameters = {{"centre", 20}, {"reach", 10}}});
  plan.launch(x, kept, {.count = how_many, .indices = where});
  example::show<std::int64_t>("more than 10 away", count, {2});

  plan.launch(x, kept, {.count = how_many, .indices = where, .parameters = {{"reach", 5}}});
  example::show<std::int64_t>("more than 5 away", count, {3});
  example::show<float>("their values", outliers, {35, 2, 26});
  example::show<std::int64_t>("their places", places, {2, 4, 6});
}

}  // namespace

int main() { return example::run(select_outliers); }
