// Calls out of Python and back into it, on threads that Python may end at any time.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>
#include <warpfold/log.h>

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace warpfold::python {

// When Python ends, it unwinds a daemon thread that asks for the GIL. The destructors on its way
// would release Python's objects with no GIL, so the thread stays here until the process ends.
template <class Call>
auto or_stay(const Call& call) {
  try {
    return call();
  } catch (...) {
    while (!std::current_exception()) ::pause();
    throw;
  }
}

// Returns what the call threw, if anything.
template <class Call>
std::exception_ptr without_gil(const Call& call) {
  PyThreadState* thread = PyEval_SaveThread();
  std::exception_ptr thrown;
  try {
    call();
  } catch (const std::exception&) {
    thrown = std::current_exception();
  }
  or_stay([&] { PyEval_RestoreThread(thread); });
  return thrown;
}

// A Python function that the library may call, copy and destroy with no GIL. It gives a whole
// number or None.
class Callback {
 public:
  explicit Callback(nanobind::object function)
      : function_(function.release().ptr(), [](PyObject* object) {
          if (nanobind::is_alive()) with_gil([&] { Py_DecRef(object); });
        }) {}

  template <class... Values>
  std::uintptr_t operator()(const Values&... values) const {
    std::uintptr_t result = 0;
    if (!nanobind::is_alive()) return result;
    std::exception_ptr thrown;
    with_gil([&] {
      // Bare pointers, so that unwinding releases nothing.
      PyObject* arguments = nanobind::make_tuple(values...).release().ptr();
      PyObject* returned = PyObject_CallObject(function_.get(), arguments);
      if (returned == nullptr) thrown = std::make_exception_ptr(nanobind::python_error());
      if (returned != nullptr && returned != Py_None) result = PyLong_AsSize_t(returned);
      Py_DecRef(returned);
      Py_DecRef(arguments);
    });
    if (thrown) std::rethrow_exception(thrown);
    return result;
  }

 private:
  template <class Call>
  static void with_gil(const Call& call) {
    or_stay([&] {
      const PyGILState_STATE state = PyGILState_Ensure();
      call();
      PyGILState_Release(state);
    });
  }

  std::shared_ptr<PyObject> function_;
};

// The library would drop what a logger throws, and Python raises KeyboardInterrupt in whichever of
// its functions runs next. So messages wait here until the call has returned.
inline thread_local std::vector<std::pair<LogLevel, std::string>> unlogged;

inline void log_now() {
  while (!unlogged.empty()) {
    const auto [level, message] = std::move(unlogged.front());
    unlogged.erase(unlogged.begin());
    const Callback log(nanobind::module_::import_("warpfold._engine").attr("log"));
    log(static_cast<int>(level), nanobind::bytes(message.data(), message.size()));
  }
}

// A thread that must not wait for the GIL leaves its messages to Python's main thread.
inline void log_later() {
  if (unlogged.empty() || !nanobind::is_alive()) return;
  using Messages = decltype(unlogged);
  const auto log = [](void* handed) {
    const std::unique_ptr<Messages> messages(static_cast<Messages*>(handed));
    unlogged.insert(unlogged.end(), messages->begin(), messages->end());
    try {
      log_now();
      return 0;
    } catch (nanobind::python_error& error) {
      error.restore();
      return -1;
    }
  };
  auto* messages = new Messages(std::exchange(unlogged, {}));
  if (Py_AddPendingCall(log, messages) != 0) delete messages;
}

// Makes a call of an engine.
template <class Call>
void run(const Call& call) {
  const std::exception_ptr thrown = without_gil(call);
  log_now();
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace warpfold::python
