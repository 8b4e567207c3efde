// From what the package passes to its native module, which _native.pyi spells out, to the C++ API.
#pragma once

#include <nanobind/nanobind.h>
#include <warpfold/warpfold.h>

namespace warpfold::python {

namespace nb = nanobind;

// None is `unused`.
View to_view(nb::handle view);
Views to_views(nb::handle views);

Scalar to_scalar(nb::handle number);
Seed to_seed(nb::handle values);
std::optional<DType> to_type(nb::handle code);
Dims to_dims(nb::handle values);

// These borrow the dict's keys.
Arguments to_parameters(nb::handle parameters);
KernelArguments to_arguments(const nb::dict& arguments);

void bind_sources(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_xla(nb::module_& module);
void bind_engine(nb::module_& module);

}  // namespace warpfold::python
