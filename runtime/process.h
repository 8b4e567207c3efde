// Runs another program.
#pragma once

#include <string>
#include <vector>

namespace warpfold::runtime {

struct ProcessResult {
  // 128 plus the signal if it was killed. 0 if the host reaped it first, as it does when it ignores
  // SIGCHLD, so check what the program was to produce as well.
  int exit_code = 0;
  std::string output;
  std::string errors;
};

// Finds `command[0]` on PATH, with no shell, and waits for it. Throws kIo if it cannot be started.
ProcessResult run_process(std::vector<std::string> command);

}  // namespace warpfold::runtime
