// A process that runs beside the test. tests/child/ is the program that most of them run.
#pragma once

#include <sys/types.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "runtime/files.h"
#include "runtime/process.h"

namespace warpfold::test {

using Words = std::vector<std::string>;

// It is killed at the end of the scope.
class Child {
 public:
  // `command` goes to env, so it may start with NAME=VALUE, `-u NAME` or `-C DIRECTORY`.
  explicit Child(Words command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void send(int signal) const;

  // Returns whether it has stopped, as against ended.
  bool wait_until_stopped();
  runtime::ProcessResult wait();

  // Waits, requires success, and parses what it printed.
  nlohmann::json report();

 private:
  runtime::TemporaryDirectory files_;
  pid_t pid_ = 0;
  std::optional<int> status_;  // once it has ended
};

inline Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace warpfold::test
