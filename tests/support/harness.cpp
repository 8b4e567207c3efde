#include "tests/support/harness.h"

#include "engine/run/engine_state.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "runtime/environment.h"
#include "runtime/files.h"

namespace warpfold::test {
namespace {

void set_variable(const char* name, const std::optional<std::string>& value) {
  if (value) {
    ::setenv(name, value->c_str(), 1);
  } else {
    ::unsetenv(name);
  }
}

}  // namespace

Device device() {
  static const Device chosen = [] {
    const std::string name = runtime::environment("WARPFOLD_DEVICE").value_or("auto");
    if (name != "auto") return parse_device(name);
    return why_unusable(Device::cuda()) ? Device::emulator() : Device::cuda();
  }();
  return chosen;
}

bool on_gpu() { return !device().is_emulator(); }

const Engine& engine() {
  static const Engine shared({.device = device(), .emulator = {.seed = 1}});
  return shared;
}

const Engine& portable_engine() {
  static const Engine made = detail::make_tuned_engine(
      {.device = device(), .emulator = {.seed = 2}}, {.feature_level = 75});
  return made;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

void check_error(const std::function<void()>& call, ErrorCode code, std::string_view text) {
  INFO("expected an error with: ", text);
  try {
    call();
    FAIL_CHECK("nothing was thrown");
  } catch (const Error& error) {
    const std::string message = error.what();
    INFO("got: ", message);
    CHECK(error.code() == code);
    CHECK(contains(message, text));
  }
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task,
                 std::size_t threads) {
  std::vector<std::string> failures(count);
  std::atomic<std::size_t> next = 0;
  if (threads == 0)
    threads = std::stoul(runtime::environment("WARPFOLD_TEST_THREADS").value_or("0"));
  std::vector<std::thread> workers(
      threads != 0 ? threads : std::max(2U, std::thread::hardware_concurrency()));
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      for (std::size_t index = next++; index < count; index = next++) {
        try {
          task(index);
        } catch (const std::exception& error) {
          failures[index] = error.what();
        }
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  for (const std::string& failure : failures) CHECK_MESSAGE(failure.empty(), failure);
}

std::string read_file(const std::filesystem::path& path) {
  runtime::InputFile file(path);
  return file.read(file.size());
}

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value)
    : name_(name), old_(runtime::environment(name)) {
  set_variable(name, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, old_); }

}  // namespace warpfold::test
