// Throws an Error with a formatted message.
#pragma once

#include <fmt/format.h>
#include <warpfold/error.h>

#include <exception>
#include <utility>

namespace warpfold::runtime {

template <class... Values>
[[noreturn, gnu::cold]] void fail(ErrorCode code, fmt::format_string<Values...> format,
                                  Values&&... values) {
  throw Error(code, fmt::format(format, std::forward<Values>(values)...));
}

// For a `catch (...)` that goes on. A thread that exits or is cancelled, as Python's are at its
// end, unwinds with no exception object, and the C library aborts if that is stopped.
inline void rethrow_if_thread_is_ending() {
  if (!std::current_exception()) throw;
}

}  // namespace warpfold::runtime
