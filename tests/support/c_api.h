// Handles, structs and checks for the tests of the C API.
#pragma once

#include <warpfold/c_api.h>

#include <memory>

#include "tests/support/arrays.h"

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == WF_OK, std::string(wf_last_error()))

namespace warpfold::test::c {

// A view borrows its shape, so these give lengths an address.
inline constexpr std::int64_t kTwo = 2;
inline constexpr std::int64_t kThree = 3;
inline constexpr std::int64_t kFive = 5;

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

// Calls a function whose last argument takes a new handle.
template <class Handle, class Create, class... Given>
Owned<Handle> own(void (*destroy)(Handle*), Create create, Given... given) {
  Handle* made = nullptr;
  REQUIRE_OK(create(given..., &made));
  return {made, destroy};
}

template <class Struct>
Struct sized() {
  Struct made{};
  made.size = sizeof(Struct);
  return made;
}

inline Owned<wf_engine> c_engine(wf_engine_options options = sized<wf_engine_options>()) {
  options.device = on_gpu() ? nullptr : "emulator";
  return own(wf_engine_destroy, wf_engine_create, &options);
}

inline Owned<wf_op> named_op(const char* name) {
  return own(wf_op_destroy, wf_op_create_named, name);
}

inline wf_stats stats_of(const Owned<wf_engine>& engine) {
  auto stats = sized<wf_stats>();
  REQUIRE_OK(wf_engine_stats(engine.get(), &stats));
  return stats;
}

inline wf_view single(Array& array, wf_dtype type) {
  return {const_cast<void*>(array.view().data()), type, 0, nullptr, nullptr};
}

inline wf_view line(Array& array, wf_dtype type, const std::int64_t& length) {
  return {single(array, type).data, type, 1, &length, nullptr};
}

inline wf_value integer(std::int64_t value) { return {WF_VALUE_INT, value, 0, 0, {}}; }
inline wf_value of_view(const wf_view& view) { return {WF_VALUE_VIEW, 0, 0, 0, view}; }

inline void check_failure(wf_status status, wf_status wanted, std::string_view text) {
  CHECK(status == wanted);
  CHECK_MESSAGE(contains(wf_last_error(), text), std::string(wf_last_error()));
}

inline void check_refused(wf_status status, std::string_view text) {
  check_failure(status, WF_INVALID_ARGUMENT, text);
}

}  // namespace warpfold::test::c
