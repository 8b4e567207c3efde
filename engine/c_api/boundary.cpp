// Exceptions become statuses, and their messages each thread's last error.
#include "engine/c_api/boundary.h"

#include <algorithm>
#include <array>
#include <new>

namespace warpfold::c_api {
namespace {

// Room for any first character, so that text which was cut is never taken for empty text.
constexpr std::size_t kMinTextCapacity = 8;

// A plain array, so that reporting an error needs no memory and a thread's end no destructor.
thread_local constinit std::array<char, 8192> last_error{};

wf_status failed(wf_status status, std::string_view message) {
  give_text(last_error.data(), last_error.size(), message);
  return status;
}

}  // namespace

void give_text(char* place, std::size_t capacity, std::string_view text) {
  required(place, "text");
  if (capacity < kMinTextCapacity) {
    refuse("capacity is {}, but must be at least {}", capacity, kMinTextCapacity);
  }
  std::size_t length = std::min(text.size(), capacity - 1);
  // Never in the middle of a UTF-8 character.
  while (length != 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  place[text.copy(place, length)] = '\0';
}

wf_status status_of_exception() {
  runtime::rethrow_if_thread_is_ending();
  try {
    throw;
  } catch (const Error& error) {
    return failed(static_cast<wf_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return failed(WF_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return failed(WF_INTERNAL_ERROR, error.what());
  } catch (...) {
    return failed(WF_INTERNAL_ERROR, "a callback threw an unknown exception");
  }
}

}  // namespace warpfold::c_api

const char* wf_last_error() { return warpfold::c_api::last_error.data(); }

const char* wf_version() { return WF_VERSION; }
