// Element types, views and numbers from C, and the C functions about types.
#include "engine/c_api/convert.h"
#include "engine/op/dtype_traits.h"

namespace warpfold::c_api {

std::optional<DType> to_type(std::int64_t type, std::string_view name) {
  if (type == WF_NO_TYPE) return std::nullopt;
  if (type > 0 && type <= std::ssize(detail::kTypes)) return static_cast<DType>(type - 1);
  refuse("{} has the type {}, which is no wf_dtype", name, type);
}

DType to_required_type(std::int64_t type, std::string_view name) {
  if (const auto known = to_type(type, name)) return *known;
  refuse("{} has no type", name);
}

wf_dtype from_type(DType type) { return static_cast<wf_dtype>(type) + 1; }

Dims to_shape(const std::int64_t* shape, std::int32_t rank, std::string_view name) {
  if (rank < 0 || rank > static_cast<int>(kMaxRank)) {
    refuse("{} has {} dimensions; the limit is {}", name, rank, kMaxRank);
  }
  if (rank != 0 && shape == nullptr) refuse("{} has {} dimensions, but no shape", name, rank);
  return std::span(shape, rank);
}

View to_view(const wf_view& view, std::string_view name) {
  if (view.dtype == WF_NO_TYPE && view.data == nullptr) return unused;
  const bool read_only = view.dtype > 0 && (view.dtype & WF_READ_ONLY) != 0;
  const DType type = to_required_type(read_only ? view.dtype - WF_READ_ONLY : view.dtype, name);
  const Dims shape = to_shape(view.shape, view.rank, name);
  const Dims strides = std::span(view.strides, view.strides != nullptr ? shape.size() : 0);
  if (read_only) return {static_cast<const void*>(view.data), type, shape, strides};
  return {view.data, type, shape, strides};
}

View to_optional_view(const wf_view* view, std::string_view name) {
  return view != nullptr ? to_view(*view, name) : unused;
}

Views to_views(const wf_view* views, std::size_t count, std::string_view name) {
  Views all;
  for (const wf_view& view : list_of(views, count, name, kMaxOperands)) {
    all.push_back(to_view(view, name));
  }
  return all;
}

Scalar to_scalar(const wf_value& value, std::string_view name) {
  if (value.kind == WF_VALUE_INT) return value.integer;
  if (value.kind == WF_VALUE_UINT) return static_cast<std::uint64_t>(value.integer);
  if (value.kind != WF_VALUE_FLOAT) {
    refuse("{} must be a number, but its kind is {}", name, value.kind);
  }
  if (value.imaginary == 0) return value.real;
  return std::complex(value.real, value.imaginary);
}

Seed to_seed(const wf_value* values, std::size_t count) {
  Seed all;
  for (const wf_value& value : list_of(values, count, "init", kMaxOperands)) {
    all.push_back(value.kind == WF_VALUE_VIEW ? SeedValue(to_view(value.view, "init"))
                                              : SeedValue(to_scalar(value, "init")));
  }
  return all;
}

Arguments to_parameter_values(const wf_argument* parameters, std::size_t count) {
  Arguments all;
  for (const auto& [name, value] : list_of(parameters, count, "parameters", kMaxOperands)) {
    required(name, "a parameter's name");
    all.push_back({name, to_scalar(value, name)});
  }
  return all;
}

KernelArguments to_arguments(const wf_argument* arguments, std::size_t count) {
  KernelArguments all;
  for (const auto& [text, value] : list_of(arguments, count, "arguments", kMaxKernelArguments)) {
    const std::string_view name = &required(text, "an argument's name");
    if (value.kind == WF_VALUE_VIEW) {
      all.push_back({name, to_view(value.view, name)});
    } else if (value.kind == WF_VALUE_DTYPE) {
      all.push_back({name, to_required_type(value.integer, name)});
    } else {
      all.push_back({name, to_scalar(value, name)});
    }
  }
  return all;
}

}  // namespace warpfold::c_api

using namespace warpfold;
using namespace warpfold::c_api;

wf_status wf_parse_dtype(const char* name, wf_dtype* dtype) {
  return guarded(
      [&] { required(dtype, "dtype") = from_type(parse_dtype(&required(name, "name"))); });
}

wf_status wf_dtype_name(wf_dtype dtype, const char** name) {
  // The names are string literals, so they are terminated.
  return guarded(
      [&] { required(name, "name") = name_of(to_required_type(dtype, "dtype")).data(); });
}

wf_status wf_dtype_size(wf_dtype dtype, size_t* bytes) {
  return guarded([&] { required(bytes, "bytes") = size_of(to_required_type(dtype, "dtype")); });
}
