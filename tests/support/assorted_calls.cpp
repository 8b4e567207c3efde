#include "tests/support/assorted_calls.h"

#include "tests/support/buffers.h"

namespace warpfold::test {
namespace {

double built_in_scan(const Engine& engine) {
  Buffer ones = to_device(std::vector<float>(20'000, 1), engine);
  engine.scan(view_of(ones, f32), view_of(ones, f32), ops::sum);
  return to_host<float>(ones).back();
}

double users_reduce(const Engine& engine) {
  const Op affine({.name = "affine",
                   .state = {{"a"}, {"b"}},
                   .identity = "{1, 0}",
                   .combine = "return {l.a * r.a, r.a * l.b + r.b};  // caf\xe9, in Latin-1",
                   .store = "return {state.a, state.b * gain};",
                   .parameters = {{"gain"}}});
  Buffer a = to_device<int>({2, 3, 1, 2}, engine);
  Buffer b = to_device<int>({1, 0, 4, 5}, engine);
  Buffer h = to_device<int>({0}, engine);
  engine.reduce({view_of(a, i32), view_of(b, i32)}, {unused, View(h.data(), i32, {})}, affine,
                {.parameters = {{"gain", 1}}});
  return to_host<int>(h)[0];
}

double users_select(const Engine& engine) {
  const Predicate large({.name = "large", .inputs = {{"x"}}, .keep = "return x > 2;"});
  Buffer x = to_device<int>({1, 5, 2, 7}, engine);
  Buffer kept = to_device<int>({0, 0, 0, 0}, engine);
  Buffer count = to_device<int>({0}, engine);
  engine.select(view_of(x, i32), view_of(kept, i32), view_of(count, i32), large);
  return to_host<int>(count)[0];
}

double users_loop(const Engine& engine) {
  const Loop halve(
      {.name = "halve",
       .outputs = {{"v"}},
       .reductions = {{"most", ops::max}},
       .steps = {{.body = "for (i64 i : this_grid().strided(v.size())) most.add(v[i] /= 2);"}},
       .condition = "return most.total() == 0;"});
  Buffer v = to_device(std::vector<int>(100, 1024), engine);
  Buffer status = engine.allocate(16);
  engine.iterate_until(halve, {{"v", view_of(v, i32)}}, view_of(status, i64), {.threads = 64});
  return static_cast<double>(engine.fetch_status(view_of(status, i64)).rounds);
}

double users_kernel(const Engine& engine) {
  const Kernel fill({.name = "fill",
                     .outputs = {{"x"}},
                     .types = {{"Via", f64}},
                     .constants = {{"value", i32, -7}},
                     .body = "x[0] = T(Via(value));"});
  Buffer x = to_device<int>({0}, engine);
  engine.launch(fill, {{"x", view_of(x, i32)}}, {.blocks = 1, .threads = 1});
  return to_host<int>(x)[0];
}

}  // namespace

std::vector<double> run_assorted_calls(const Engine& engine) {
  return {built_in_scan(engine), users_reduce(engine), users_select(engine), users_loop(engine),
          users_kernel(engine)};
}

}  // namespace warpfold::test
