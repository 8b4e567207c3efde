// The methods `scan` and `reduce`, of an Engine or of anything that can `record` an Invocation.
#pragma once

#include <bit>

#include "engine/call/invocation.h"
#include "engine/python/convert.h"
#include "engine/python/threads.h"

namespace warpfold::python {

using Address = std::uintptr_t;
using nb::literals::operator""_a;

inline Stream to_stream(Address stream) { return std::bit_cast<Stream>(stream); }

inline std::optional<Dims> to_shape(nb::handle shape) {
  return shape.is_none() ? std::nullopt : std::optional(to_dims(shape));
}

// With the four lists of `gradients` it is that call's vector-Jacobian product.
template <bool Reduces, class Target>
void fold(Target& engine, nb::handle inputs, nb::handle outputs, const Op& op,
          const Partition& over, Address stream, nb::handle accumulator, nb::handle init,
          bool exclusive, bool reverse, nb::handle totals, nb::handle parameters,
          const Shards* shards, nb::handle gradients, nb::handle tables, nb::handle shape,
          nb::handle length, bool zero_gaps, nb::handle unique_keys, nb::handle count) {
  std::conditional_t<Reduces, ReduceOptions, ScanOptions> options{
      .over = over,
      .init = to_seed(init),
      .accumulator = to_type(accumulator),
      .parameters = to_parameters(parameters),
      .tables = to_views(tables),
      .shape = to_shape(shape),
      .length = to_view(length),
      .stream = to_stream(stream)};
  if constexpr (Reduces) {
    options.unique_keys = to_view(unique_keys);
    options.count = to_view(count);
  } else {
    options.zero_gaps = zero_gaps;
    options.exclusive = exclusive;
    options.reverse = reverse;
    options.total = to_views(totals);
  }
  const bool is_forward = gradients.is_none();
  const auto list = [&](int number) { return is_forward ? Views{} : to_views(gradients[number]); };
  const GradientArrays all{to_views(inputs), to_views(outputs), list(0), list(1), list(2), list(3)};
  run([&] {
    if constexpr (!std::same_as<Target, const Engine>) {
      is_forward ? engine.record(detail::Invocation(all.inputs, all.outputs, op, options))
                 : engine.record(detail::Invocation(all, op, options));
    } else if constexpr (Reduces) {
      if (shards != nullptr)
        return engine.reduce_sharded(*shards, all.inputs, all.outputs, op, options);
      is_forward ? engine.reduce(all.inputs, all.outputs, op, options)
                 : engine.reduce_vjp(all, op, options);
    } else {
      if (shards != nullptr)
        return engine.scan_sharded(*shards, all.inputs, all.outputs, op, options);
      is_forward ? engine.scan(all.inputs, all.outputs, op, options)
                 : engine.scan_vjp(all, op, options);
    }
  });
}

template <class Target>
void bind_folds(auto& bound) {
  const auto none = nb::none();
  const nb::tuple empty;
  for (const auto& [name, function] :
       {std::pair{"scan", &fold<false, Target>}, {"reduce", &fold<true, Target>}}) {
    bound.def(name, function, "inputs"_a, "outputs"_a, "op"_a, "over"_a, "stream"_a,
              "accumulator"_a = none, "init"_a = empty, "exclusive"_a = false, "reverse"_a = false,
              "totals"_a = empty, "parameters"_a = none, "shards"_a = none, "gradients"_a = none,
              "tables"_a = empty, "shape"_a = none, "length"_a = none, "zero_gaps"_a = false,
              "unique_keys"_a = none, "count"_a = none);
  }
}

}  // namespace warpfold::python
