// From the C API's structs to the C++ API's. Each throws if what it is given is wrong, and `name`
// is what the message calls it.
#pragma once

#include <warpfold/c_api.h>
#include <warpfold/warpfold.h>

#include "runtime/fail.h"

// NOLINTBEGIN(readability-identifier-naming): the C API's handles
struct wf_engine {
  warpfold::Engine engine;
};
struct wf_op {
  warpfold::Op op;
};
struct wf_loop {
  warpfold::Loop loop;
};
// NOLINTEND(readability-identifier-naming)

namespace warpfold::c_api {

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) runtime::fail(ErrorCode::kInvalidArgument, "{} is null", name);
  return *pointer;
}

View to_view(const wf_view& view, std::string_view name);
Views to_views(const wf_view* views, std::size_t count, std::string_view name);
KernelArguments to_arguments(const wf_argument* arguments, std::size_t count);

EngineOptions to_engine_options(const wf_engine_options* options);
ScanOptions to_scan_options(const wf_options* options);
ReduceOptions to_reduce_options(const wf_options* options);
LoopOptions to_loop_options(const wf_loop_options* options);

OpSource to_source(const wf_op_source* source);
LoopSource to_source(const wf_loop_source* source);

}  // namespace warpfold::c_api
