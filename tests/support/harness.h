// The device under test, and the small helpers that most tests use.
#pragma once

#include <doctest/doctest.h>
#include <warpfold/warpfold.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/buffers.h"

namespace warpfold::test {

// WARPFOLD_DEVICE, else a GPU if there is one, else the emulator.
Device device();
bool on_gpu();

// Shared by the tests, on that device.
const Engine& engine();
const Engine& portable_engine();

template <class T>
Buffer to_device(const std::vector<T>& values) {
  return to_device(values, engine());
}

// Checks that `call` throws an Error with that code and that text in its message.
void check_error(const std::function<void()>& call, ErrorCode code, std::string_view text);

bool contains(std::string_view text, std::string_view part);

// Runs `task(0)` to `task(count - 1)`, and fails the test for each that throws. With no number of
// threads it uses WARPFOLD_TEST_THREADS or else every core, so that kernels compile side by side.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task,
                 std::size_t threads = 0);

std::string read_file(const std::filesystem::path& path);

// Sets an environment variable, or with no value unsets it, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace warpfold::test

#define GPU_TEST_CASE(name) TEST_CASE((name)*doctest::skip(!::warpfold::test::on_gpu()))
