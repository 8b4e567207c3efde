// What every C function does at the boundary: it opens handles, and turns exceptions into statuses.
#pragma once

#include <warpfold/c_api.h>
#include <warpfold/warpfold.h>

#include <string>
#include <string_view>

#include "runtime/fail.h"

// Each handle holds a C++ `value`. Messages call it `kRole`. A `name` is a copy, because C needs a
// terminator that a string_view does not promise.
// NOLINTBEGIN(readability-identifier-naming): the C API's names
struct wf_engine {
  static constexpr std::string_view kRole = "engine";
  warpfold::Engine value;
};
struct wf_buffer {
  static constexpr std::string_view kRole = "buffer";
  warpfold::Buffer value;
};
struct wf_plan {
  static constexpr std::string_view kRole = "plan";
  warpfold::Plan value;
};
struct wf_call_list {
  static constexpr std::string_view kRole = "list";
  warpfold::CallList value;
};
struct wf_op {
  static constexpr std::string_view kRole = "op";
  warpfold::Op value;
  std::string name{value.name()};
};
struct wf_predicate {
  static constexpr std::string_view kRole = "predicate";
  warpfold::Predicate value;
  std::string name{value.name()};
};
struct wf_kernel {
  static constexpr std::string_view kRole = "kernel";
  warpfold::Kernel value;
  std::string name{value.name()};
};
struct wf_loop {
  static constexpr std::string_view kRole = "loop";
  warpfold::Loop value;
  std::string name{value.name()};
};
// NOLINTEND(readability-identifier-naming)

namespace warpfold::c_api {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) {
  runtime::fail(ErrorCode::kInvalidArgument, format, std::forward<Values>(values)...);
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse("{} is null", name);
  return *pointer;
}

template <class Handle>
auto& held(Handle* handle) {
  return required(handle, Handle::kRole).value;
}

// For a result that the caller need not take.
template <class T, class Value>
void give(T* place, Value value) {
  if (place != nullptr) *place = value;
}

// Cuts the text to fit, and terminates it.
void give_text(char* place, std::size_t capacity, std::string_view text);

// Only for a `catch (...)`. It also sets the thread's last error.
wf_status status_of_exception();

template <class Call>
wf_status guarded(const Call& call) {
  try {
    call();
    return WF_OK;
  } catch (...) {
    return status_of_exception();
  }
}

template <class Handle, class Make>
wf_status create(Handle** handle, const Make& make) {
  return guarded([&] {
    required(handle, "the place for the handle") = nullptr;
    *handle = new Handle{make()};
  });
}

}  // namespace warpfold::c_api
