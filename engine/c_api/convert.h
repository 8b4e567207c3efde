// From the C API's structs to the C++ API's. Each throws if what it is given is wrong, and `name`
// is what the message calls it.
#pragma once

#include <optional>
#include <span>

#include "engine/c_api/sized.h"

namespace warpfold::c_api {

inline constexpr std::size_t kMaxListItems = 4096;

template <class T>
std::span<const T> list_of(const T* items, std::size_t count, std::string_view name,
                           std::size_t limit = kMaxListItems) {
  if (count > limit) refuse("{} has {} items; the limit is {}", name, count, limit);
  if (count == 0) return {};
  return {&required(items, name), count};
}

// The C enumerators have the C++ ones' values.
template <class Enum>
Enum enumerator(std::int32_t value, Enum last, std::string_view name) {
  if (value >= 0 && value <= static_cast<int>(last)) return static_cast<Enum>(value);
  refuse("{} is {}, which is none of its constants", name, value);
}

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }
inline Stream to_stream(void* stream) { return static_cast<Stream>(stream); }

std::optional<DType> to_type(std::int64_t type, std::string_view name);
DType to_required_type(std::int64_t type, std::string_view name);
wf_dtype from_type(DType type);

Dims to_shape(const std::int64_t* shape, std::int32_t rank, std::string_view name);
View to_view(const wf_view& view, std::string_view name);
View to_optional_view(const wf_view* view, std::string_view name);
Views to_views(const wf_view* views, std::size_t count, std::string_view name);

Scalar to_scalar(const wf_value& value, std::string_view name);
Seed to_seed(const wf_value* values, std::size_t count);
Arguments to_parameter_values(const wf_argument* parameters, std::size_t count);
KernelArguments to_arguments(const wf_argument* arguments, std::size_t count);

ScanOptions to_scan_options(const wf_options* options);
ReduceOptions to_reduce_options(const wf_options* options);
SelectOptions to_options(const wf_select_options* options);
KernelOptions to_options(const wf_kernel_options* options);
LoopOptions to_options(const wf_loop_options* options);
LaunchOptions to_options(const wf_launch_options* options);
PrepareOptions to_options(const wf_prepare_options* options);
GradientArrays to_arrays(const wf_gradient_arrays* arrays);
Shards to_shards(const wf_shards* shards);

// The arrays of a scan, a reduce or a select. `pass` calls a method of an engine or a call list
// with them, in the order that all such methods share.
struct Operands {
  const wf_view* inputs;
  std::size_t input_count;
  const wf_view* outputs;
  std::size_t output_count;

  template <class Method, class Target, class Options, class... Leading>
  auto pass(Method method, Target* target, const wf_op* op, const Options& options,
            const Leading&... leading) const {
    return (held(target).*method)(leading..., to_views(inputs, input_count, "inputs"),
                                  to_views(outputs, output_count, "outputs"), held(op), options);
  }

  template <class Method, class Target>
  auto pass(Method method, Target* target, const wf_view* count, const wf_predicate* keep,
            const SelectOptions& options) const {
    return (held(target).*method)(to_views(inputs, input_count, "inputs"),
                                  to_views(outputs, output_count, "outputs"),
                                  to_optional_view(count, "count"), held(keep), options);
  }
};

}  // namespace warpfold::c_api
