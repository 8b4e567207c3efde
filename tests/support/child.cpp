#include "tests/support/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/harness.h"

namespace warpfold::test {

Child::Child(Words command) {
  command =
      joined({"sh", "-c", R"(exec env "$@" </dev/null >"$0/output" 2>"$0/errors")", files_.path()},
             command);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error = ::posix_spawnp(&pid_, "sh", nullptr, nullptr, arguments.data(), environ);
  if (error != 0) runtime::fail_with_errno("run", "sh", error);
}

Child::~Child() {
  send(SIGKILL);
  if (!status_) ::waitpid(pid_, nullptr, 0);
}

void Child::send(int signal) const {
  if (!status_) ::kill(pid_, signal);
}

bool Child::wait_until_stopped() {
  int status = 0;
  ::waitpid(pid_, &status, WUNTRACED);
  if (!WIFSTOPPED(status)) status_ = status;
  return !status_;
}

runtime::ProcessResult Child::wait() {
  if (!status_) ::waitpid(pid_, &status_.emplace(), 0);
  const int status = status_.value_or(0);
  const auto contents = [&](const char* name) {
    return std::filesystem::exists(files_.path() / name) ? read_file(files_.path() / name) : "";
  };
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), contents("output"),
          contents("errors")};
}

nlohmann::json Child::report() {
  const runtime::ProcessResult result = wait();
  REQUIRE_MESSAGE(result.exit_code == 0, result.errors);
  return nlohmann::json::parse(result.output);
}

}  // namespace warpfold::test
