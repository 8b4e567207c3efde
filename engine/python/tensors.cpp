// warpfold._native.Tensors: the questions that every call asks of a PyTorch tensor, and the whole
// of the plainest scan. From Python they would take longer than the launch.
#include <nanobind/stl/optional.h>

#include <array>
#include <bit>

#include "engine/python/convert.h"
#include "engine/python/threads.h"

namespace warpfold::python {
namespace {

class Tensors {
 public:
  // `codes` has the code of each dtype, and `raw_stream` gives the current stream of a GPU.
  Tensors(nb::handle torch, nb::dict codes, nb::object raw_stream, nb::object pool)
      : codes_(std::move(codes)),
        pool_(std::move(pool)),
        is_grad_enabled_(torch.attr("is_grad_enabled")),
        is_autocast_enabled_(torch.attr("is_autocast_enabled")),
        raw_stream_(std::move(raw_stream)),
        types_{torch.attr("Tensor"), torch.attr("nn").attr("Parameter")},
        has_storage_(torch.attr("_C").attr("_has_storage")),
        empty_like_(torch.attr("empty_like")),
        forward_ad_(torch.attr("autograd").attr("forward_ad")) {
    const nb::object core = torch.attr("_C");
    modes_ = {core.attr("_len_torch_dispatch_stack"), core.attr("_len_torch_function_stack"),
              core.attr("_are_functorch_transforms_active"), core.attr("_is_tracing")};
  }

  // Whether the dispatcher would do nothing to the tensor, bar autograd.
  [[nodiscard]] bool is_bare(nb::handle x) const {
    // A mode would see the questions below, so it is asked about first. Autograd makes gradients
    // that have no memory: batched ones, and ones that stand for zeros.
    return (x.type().is(types_[0]) || x.type().is(types_[1])) &&
           std::ranges::none_of(modes_, [](const nb::object& mode) { return holds(mode()); }) &&
           (holds(x.attr(is_cuda_)) || holds(x.attr(is_cpu_))) && !holds(x.attr(is_conj_)()) &&
           !holds(x.attr(is_neg_)()) && holds(has_storage_(x)) && !holds(x.attr(is_zero_)());
  }

  // The tensor's device, if nothing bars reading it as it is.
  [[nodiscard]] std::optional<int> place_if_plain(nb::handle x) const {
    if (!is_bare(x) || (holds(x.attr(requires_grad_)) && holds(is_grad_enabled_())) ||
        nb::cast<int>(forward_ad_.attr(current_level_)) >= 0) {
      return std::nullopt;
    }
    return nb::cast<int>(x.attr(get_device_)());
  }

  // The scan of a plain tensor along an axis, in its own type. None unless it is contiguous, of
  // floats that autocast would leave alone, and has that axis, and `engines` has one for its place
  // and pool.
  [[nodiscard]] nb::object scan(const nb::dict& engines, nb::handle x, const Op& op,
                                nb::handle along, bool reverse) const {
    const std::optional<int> place = place_if_plain(x);
    if (!place) return nb::none();
    PyObject* found = PyDict_GetItem(engines.ptr(),
                                     nb::make_tuple(*place, *place < 0 ? nb::none() : pool_).ptr());
    PyObject* code = PyDict_GetItem(codes_.ptr(), nb::getattr(x, dtype_).ptr());
    if (found == nullptr || code == nullptr || !holds(x.attr(is_contiguous_)())) return nb::none();
    const Engine engine = nb::cast<const Engine&>(nb::handle(found));
    const auto type = static_cast<DType>(PyLong_AsLong(code));
    const nb::object extents = x.attr(shape_);
    const auto rank = static_cast<int>(nb::len(extents));
    int dim = 0;
    if (type < f16 || type > f64 || (type < f32 && holds(is_autocast_enabled_())) ||
        rank > static_cast<int>(kMaxRank) || !nb::try_cast(along, dim, false) || dim < -rank ||
        dim >= rank) {
      return nb::none();
    }
    const Dims shape = to_dims(extents);
    nb::object y = empty_like_(x);
    const View input(address_of(x), type, shape);
    const View output(address_of(y), type, shape);
    const auto stream = *place < 0 ? 0 : nb::cast<std::uintptr_t>(raw_stream_(*place));
    run([&] {
      engine.scan(input, output, op,
                  {.over = axis(dim), .reverse = reverse, .stream = std::bit_cast<Stream>(stream)});
    });
    return y;
  }

 private:
  static bool holds(const nb::object& value) { return PyObject_IsTrue(value.ptr()) == 1; }
  static nb::object name(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

  [[nodiscard]] void* address_of(nb::handle x) const {
    return std::bit_cast<void*>(nb::cast<std::uintptr_t>(x.attr(data_ptr_)()));
  }

  nb::dict codes_;
  nb::object pool_;
  nb::object is_grad_enabled_;
  nb::object is_autocast_enabled_;
  nb::object raw_stream_;
  std::array<nb::object, 2> types_;
  nb::object has_storage_;
  nb::object empty_like_;
  nb::object forward_ad_;
  std::array<nb::object, 4> modes_;
  nb::object current_level_ = name("_current_level");
  nb::object data_ptr_ = name("data_ptr");
  nb::object dtype_ = name("dtype");
  nb::object get_device_ = name("get_device");
  nb::object is_conj_ = name("is_conj");
  nb::object is_contiguous_ = name("is_contiguous");
  nb::object is_cpu_ = name("is_cpu");
  nb::object is_cuda_ = name("is_cuda");
  nb::object is_neg_ = name("is_neg");
  nb::object is_zero_ = name("_is_zerotensor");
  nb::object requires_grad_ = name("requires_grad");
  nb::object shape_ = name("shape");
};

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<Tensors>(module, "Tensors")
      .def(nb::init<nb::handle, nb::dict, nb::object, nb::object>())
      .def("is_bare", &Tensors::is_bare)
      .def("place_if_plain", &Tensors::place_if_plain, nb::arg().none())
      .def("scan", &Tensors::scan, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
           nb::arg());
}

}  // namespace warpfold::python
