#include "engine/python/convert.h"

#include <nanobind/stl/string_view.h>

#include <array>
#include <bit>

#include "runtime/fail.h"

namespace warpfold::python {

Dims to_dims(nb::handle values) {
  const auto tuple = nb::cast<nb::tuple>(values);
  std::array<std::int64_t, kMaxRank> dims{};
  if (tuple.size() > kMaxRank) detail::fail_too_many(tuple.size(), "dimensions", kMaxRank);
  for (std::size_t i = 0; i < tuple.size(); ++i) {
    if (nb::try_cast(tuple[i], dims[i])) continue;
    runtime::fail(ErrorCode::kInvalidArgument, "{} is not a 64-bit integer",
                  nb::repr(tuple[i]).c_str());
  }
  return std::span(dims.data(), tuple.size());
}

View to_view(nb::handle view) {
  if (view.is_none()) return unused;
  const auto parts = nb::cast<nb::tuple>(view);
  void* data = std::bit_cast<void*>(nb::cast<std::uintptr_t>(parts[0]));
  const auto type = static_cast<DType>(nb::cast<std::uint8_t>(parts[1]));
  if (!nb::cast<bool>(parts[4])) return {data, type, to_dims(parts[2]), to_dims(parts[3])};
  return {static_cast<const void*>(data), type, to_dims(parts[2]), to_dims(parts[3])};
}

Views to_views(nb::handle views) {
  Views all;
  for (const nb::handle view : nb::cast<nb::tuple>(views)) all.push_back(to_view(view));
  return all;
}

Scalar to_scalar(nb::handle number) {
  if (PyComplex_Check(number.ptr())) {
    return std::complex(PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr()));
  }
  if (std::int64_t value = 0; nb::try_cast(number, value, false)) return value;
  if (std::uint64_t value = 0; nb::try_cast(number, value, false)) return value;
  // An integer of more than 64 bits may still be a float's.
  const double value = PyFloat_AsDouble(number.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

Seed to_seed(nb::handle values) {
  Seed seed;
  for (const nb::handle value : nb::cast<nb::tuple>(values)) {
    seed.push_back(nb::isinstance<nb::tuple>(value) ? SeedValue(to_view(value))
                                                    : SeedValue(to_scalar(value)));
  }
  return seed;
}

std::optional<DType> to_type(nb::handle code) {
  if (code.is_none()) return std::nullopt;
  return static_cast<DType>(nb::cast<std::uint8_t>(code));
}

Arguments to_parameters(nb::handle parameters) {
  Arguments all;
  if (parameters.is_none()) return all;
  for (const auto [name, value] : nb::cast<nb::dict>(parameters)) {
    all.push_back({nb::cast<std::string_view>(name), to_scalar(value)});
  }
  return all;
}

KernelArguments to_arguments(const nb::dict& arguments) {
  KernelArguments all;
  for (const auto [key, value] : arguments) {
    const auto name = nb::cast<std::string_view>(key);
    if (nb::isinstance<nb::tuple>(value)) {
      all.push_back({name, to_view(value)});
    } else if (nb::isinstance<nb::str>(value)) {
      all.push_back({name, parse_dtype(nb::cast<std::string_view>(value))});
    } else {
      all.push_back({name, to_scalar(value)});
    }
  }
  return all;
}

}  // namespace warpfold::python
