// Gradients and sharded calls. tests/fixtures/v1/composed.jsonl is what release 0.1.0 recorded of
// them, so they must stay as they are.
#pragma once

#include <warpfold/warpfold.h>

#include <cstring>
#include <functional>

namespace warpfold::test {

// It runs one call.
using Attempt = std::function<void(const std::function<void()>&)>;

inline void prepare_gradients(const Engine& on, const Attempt& attempt) {
  struct Form {
    DType type;
    Dims shape;
    Partition over;
    bool exclusive;
    bool reverse;
    int seed;  // none, a number or an array
  };
  const View offsets{nullptr, i32, {4}};
  for (const Form& form : {Form{f32, {3, 100'000}, axis(1), false, false, 0},
                           Form{bf16, {500, 64}, axis(0), true, false, 1},
                           Form{f16, {3, 40}, axis(1), false, false, 2},
                           Form{f64, {1000}, segments(offsets), false, true, 2}}) {
    const View x{nullptr, form.type, form.shape};
    const View row{nullptr, form.type, reduced_shape(form.shape, form.over)};
    const Seed init = form.seed == 0 ? Seed{} : form.seed == 1 ? Seed(2) : Seed(row);
    const Views of_init = form.type == f64 ? Views(row) : Views{};
    const ScanOptions options{form.over, form.exclusive, form.reverse, init};
    for (const Op& op : {ops::sum, ops::prod, ops::min, ops::max, ops::logsumexp}) {
      attempt([&] { on.prepare_scan_vjp({x, x, x, x, of_init}, op, options); });
      attempt([&] { on.prepare_reduce_vjp({x, row, row, x, of_init}, op, {form.over, init}); });
    }
    for (const View& of_gates : {x, View(unused)}) {
      attempt([&] {
        on.prepare_scan_vjp({{x, x}, x, x, {of_gates, x}, of_init}, ops::recurrence, options);
      });
    }
    for (const Op& op : {ops::mean, ops::var}) {
      attempt([&] { on.prepare_reduce_vjp({x, row, row, x}, op, {form.over}); });
    }
  }
}

// As the first and the last of three ranks, which all have this rank's states.
inline void make_sharded_calls(const Engine& on, const Attempt& attempt) {
  const Op weighed({.name = "weighed",
                    .state = {{"gain"}, {"shift"}, {"seen", boolean}},
                    .identity = "{1, 0, false}",
                    .combine = "return {l.gain * r.gain, r.gain * l.shift + r.shift, true};",
                    .inputs = {{"x"}},
                    .load = "return {x, T(index) * scale, true};",
                    .outputs = {{"y"}},
                    .store = "return {state.shift + x + T(index)};",
                    .store_total = "return {state.shift};",
                    .seeds = {{"start"}},
                    .seed = "return {0, start, true};",
                    .parameters = {{"scale", {}, 2}}});
  const Op last(
      {.name = "last", .state = {{"x"}}, .identity = "{0}", .combine = "return r.x != 0 ? r : l;"});
  const auto repeat = [](const void* mine, void* all, std::size_t bytes, Stream) {
    for (int rank = 0; rank < 3; ++rank) {
      std::memcpy(static_cast<char*>(all) + rank * bytes, mine, bytes);
    }
  };
  std::array<Buffer, 3> memory{on.allocate(1600), on.allocate(1600), on.allocate(32)};
  memory[0].upload(std::array<char, 1600>{}.data(), 1600);
  for (const int rank : {0, 2}) {
    const Shards shards{{rank, 3, repeat, true}, {50, 50, 50}};
    for (const Op& op : {ops::sum, ops::prod, ops::recurrence, ops::argmax, weighed, last}) {
      const DType type = op.name() == "argmax" ? i64 : f32;
      const Views x(
          std::vector(op.name() == "recurrence" ? 2 : 1, View(memory[0].data(), f32, {4, 50})));
      const View y{memory[1].data(), type, {4, 50}};
      const View row{memory[2].data(), type, {4}};
      attempt([&] { on.scan_sharded(shards, x, y, op, {.over = axis(1), .total = row}); });
      attempt([&] { on.scan_sharded(shards, x, y, op, {.over = axis(1), .reverse = true}); });
      attempt([&] { on.reduce_sharded(shards, x, row, op, {.over = axis(1)}); });
    }
    const View flat{memory[0].data(), f32, {50}};
    attempt([&] { on.reduce_sharded(shards, flat, {memory[2].data(), f32, {}}, ops::var); });
  }
}

}  // namespace warpfold::test
