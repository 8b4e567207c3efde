// warpfold._native: errors, types and partitions. Only the package uses it.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "engine/python/convert.h"

namespace warpfold::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A path or a compiler's log need not be UTF-8.
    const nb::object made =
        nb::module_::import_("warpfold._errors")
            .attr("from_native")(static_cast<int>(error.code()), nb::bytes(error.what()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

std::vector<std::int64_t> listed(const Dims& dims) { return {dims.begin(), dims.end()}; }

// The capsule keeps its tensor.
nb::tuple read_capsule(const nb::capsule& capsule) {
  const auto* tensor = static_cast<nb::dlpack::dltensor*>(capsule.data("dltensor"));
  const bool on_host = tensor->device.device_type == nb::device::cpu::value;
  const View view = from_dlpack(*tensor, on_host ? Device::emulator() : Device::cuda());
  return nb::make_tuple(std::bit_cast<std::uintptr_t>(view.data()), listed(view.strides()));
}

void bind_partitions(nb::module_& module) {
  nb::class_<Partition>(module, "Partition")
      .def(nb::init<>())
      .def("along", &Partition::along<std::int64_t>);
  module.def("axes", [](const nb::tuple& indices) { return axes(to_dims(indices)); });
  module.def("blocks", &blocks<std::int64_t>);
  module.def("segments", [](const nb::tuple& marks, bool check) {
    const Views views = to_views(marks);
    return views.size() == 1 ? segments(views[0], {.check = check})
                             : segments(views[0], views[1], {.check = check});
  });
  module.def("head_flags", [](const nb::tuple& flags) { return head_flags(to_view(flags)); });
  module.def("by_key", [](const nb::tuple& keys) { return by_key(to_view(keys)); });
  module.def("reduced_shape", [](const nb::tuple& shape, const Partition& over) {
    return listed(reduced_shape(to_dims(shape), over));
  });
}

}  // namespace
}  // namespace warpfold::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  using namespace warpfold;
  // The default engine and the operators of a module live until the process ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  module.attr("version") = WF_VERSION;
  module.def("parse_dtype",
             [](std::string_view name) { return static_cast<int>(parse_dtype(name)); });
  module.def("parse_device", [](std::string_view name) {
    const Device device = parse_device(name);
    return nanobind::make_tuple(device.is_emulator(), device.ordinal());
  });
  module.def("add_nvrtc_directory", &add_nvrtc_directory);
  module.def("read_capsule", &python::read_capsule);
  python::bind_partitions(module);
  python::bind_sources(module);
  python::bind_engine(module);
  python::bind_tensors(module);
  python::bind_xla(module);
}
