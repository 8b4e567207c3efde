// warpfold._native: operators, predicates and loops, from dicts with the fields of their sources.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engine/op/built_in.h"
#include "engine/op/promotion.h"
#include "engine/python/convert.h"

namespace warpfold::python {
namespace {

class Source {
 public:
  explicit Source(const nb::dict& given) : given_(given) {}

  [[nodiscard]] std::string text(const char* key) const {
    return nb::cast<std::string>(given_[key]);
  }

  // Each item of the list is a name and up to two more values. `make` takes those three.
  template <class Make>
  [[nodiscard]] auto list(const char* key, Make make) const {
    std::vector<decltype(make("", {}, {}))> all;
    for (const nb::handle item : given_[key]) {
      all.push_back(make(nb::cast<std::string>(item[0]), item[1], item[2]));
    }
    return all;
  }

  [[nodiscard]] std::vector<Field> fields(const char* key) const {
    return list(key, [](std::string name, nb::handle type, nb::handle) {
      return Field{std::move(name), to_type(type)};
    });
  }

  [[nodiscard]] std::vector<Parameter> parameters() const {
    return list("parameters", [](std::string name, nb::handle type, nb::handle fallback) {
      return Parameter{std::move(name), to_type(type), optional_scalar(fallback)};
    });
  }

  static std::optional<Scalar> optional_scalar(nb::handle number) {
    return number.is_none() ? std::nullopt : std::optional(to_scalar(number));
  }

 private:
  const nb::dict& given_;
};

Op make_op(const nb::dict& given) {
  const Source source(given);
  return Op({.name = source.text("name"),
             .state = source.fields("state"),
             .identity = source.text("identity"),
             .combine = source.text("combine"),
             .inputs = source.fields("inputs"),
             .load = source.text("load"),
             .outputs = source.fields("outputs"),
             .store = source.text("store"),
             .store_total = source.text("store_total"),
             .empty = source.text("empty"),
             .seeds = source.fields("seeds"),
             .seed = source.text("seed"),
             .parameters = source.parameters(),
             .helpers = source.text("helpers"),
             .domain = static_cast<Domain>(nb::cast<int>(given["domain"])),
             .commutative = nb::cast<bool>(given["commutative"]),
             .exact = nb::cast<bool>(given["exact"])});
}

Predicate make_predicate(const nb::dict& given) {
  const Source source(given);
  return Predicate({.name = source.text("name"),
                    .inputs = source.fields("inputs"),
                    .keep = source.text("keep"),
                    .parameters = source.parameters(),
                    .helpers = source.text("helpers")});
}

Loop make_loop(const nb::dict& given) {
  const Source source(given);
  const auto type = [](std::string name, nb::handle fallback, nb::handle) {
    return TypeParameter{std::move(name), to_type(fallback)};
  };
  const auto constant = [](std::string name, nb::handle code, nb::handle fallback) {
    return Constant{std::move(name), to_type(code).value_or(i32),
                    Source::optional_scalar(fallback)};
  };
  const auto vote = [](std::string name, nb::handle, nb::handle) { return Vote{std::move(name)}; };
  const auto reduction = [](std::string name, nb::handle accumulator, nb::handle op) {
    return Reduction{std::move(name), nb::cast<Op>(op), to_type(accumulator)};
  };
  const auto step = [](std::string name, nb::handle body, nb::handle) {
    return Step{std::move(name), nb::cast<std::string>(body)};
  };
  return Loop({.name = source.text("name"),
               .inputs = source.fields("inputs"),
               .outputs = source.fields("outputs"),
               .parameters = source.parameters(),
               .types = source.list("types", type),
               .constants = source.list("constants", constant),
               .state = source.fields("state"),
               .votes = source.list("votes", vote),
               .reductions = source.list("reductions", reduction),
               .before = source.text("before"),
               .steps = source.list("steps", step),
               .condition = source.text("condition"),
               .after = source.text("after"),
               .helpers = source.text("helpers")});
}

std::vector<int> default_types(const Op& op, const nb::list& codes, bool as_pytorch) {
  std::vector<DType> inputs;
  for (const nb::handle code : codes) inputs.push_back(static_cast<DType>(nb::cast<int>(code)));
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
  module.def("make_op", &make_op);
  module.def("parse_op", &parse_op);
  module.def("pytorch_op", &detail::pytorch_op);
  module.def("make_predicate", &make_predicate);
  module.def("make_loop", &make_loop);
  module.attr("nonzero") = nb::cast(predicates::nonzero, nb::rv_policy::copy);
  module.attr("masked") = nb::cast(predicates::masked, nb::rv_policy::copy);
}

}  // namespace warpfold::python
