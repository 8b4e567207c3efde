// warpfold._native: operators, predicates and loops, from dicts with the fields of their sources.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engine/op/built_in.h"
#include "engine/op/promotion.h"
#include "engine/op/source_members.h"
#include "engine/python/convert.h"

namespace warpfold::python {
namespace {

// A struct comes as a dict with its members' names. One that is None or missing keeps its default.
template <class T>
void read(nb::handle given, T& value) {
  if (given.is_none()) return;
  if constexpr (detail::HasMemberList<T>) {
    list_members(detail::Tag<T>{}, [&](const char* name, auto at) {
      read(*name != 0 ? given.attr("get")(name) : given, value.*at);
    });
    if constexpr (detail::OneOf<T, Parameter, Constant>) read(given["fallback"], value.fallback);
    if constexpr (std::same_as<T, TypeParameter>) read(given["type"], value.fallback);
  } else if constexpr (std::same_as<T, std::optional<Scalar>>) {
    value = to_scalar(given);
  } else if constexpr (detail::kIsOptional<T>) {
    read(given, value.emplace());
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(nb::cast<int>(given));
  } else if constexpr (std::same_as<T, Dims>) {
    value = to_dims(given);
  } else if constexpr (detail::OneOf<T, std::string, bool, std::uint8_t, Op>) {
    value = nb::cast<T>(given);
  } else {
    for (const nb::handle item : given) read(item, value.emplace_back());
  }
}

template <class Made, class Source>
Made make(const nb::dict& given) {
  Source source;
  read(given, source);
  return Made(source);
}

std::vector<int> default_types(const Op& op, const nb::tuple& views, bool as_pytorch) {
  std::vector<DType> inputs;
  for (const nb::handle view : views) inputs.push_back(static_cast<DType>(nb::cast<int>(view[1])));
  std::vector<int> outputs;
  for (const DType type : detail::default_output_types(
           *op.definition(), inputs,
           as_pytorch ? detail::Convention::kPyTorch : detail::Convention::kNumPy)) {
    outputs.push_back(static_cast<int>(type));
  }
  return outputs;
}

}  // namespace

void bind_sources(nb::module_& module) {
  nb::class_<Op>(module, "Op").def("default_types", &default_types);
  [[maybe_unused]] const nb::class_<Predicate> predicate(module, "Predicate");
  [[maybe_unused]] const nb::class_<Loop> loop(module, "Loop");
  module.def("make_op", &make<Op, OpSource>);
  module.def("parse_op", &parse_op);
  module.def("pytorch_op", &detail::pytorch_op);
  module.def("make_predicate", &make<Predicate, PredicateSource>);
  module.def("make_loop", &make<Loop, LoopSource>);
  module.attr("nonzero") = nb::cast(predicates::nonzero, nb::rv_policy::copy);
  module.attr("masked") = nb::cast(predicates::masked, nb::rv_policy::copy);
}

}  // namespace warpfold::python
