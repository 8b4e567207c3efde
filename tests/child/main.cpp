#include <fstream>
#include <iostream>
#include <sstream>

#include "tests/child/roles.h"

namespace warpfold::test {
namespace {

Json play(const std::vector<std::string>& words) {
  const std::string& role = words.at(1);
  if (role == "fetch") return fetch_scan(words.size() > 2 ? words[2] : "");
  if (role == "churn") return churn(std::stoi(words.at(2)));
  if (role == "read") return read_until_told();
  if (role == "calls") return run_calls();
  if (role == "fork-first") return fork_first();
  if (role == "fork-busy") return fork_while_busy();
  if (role == "exit-busy") return exit_with_work_queued(false);
  if (role == "exit-without-context") return exit_with_work_queued(true);
  if (role == "exit-compiling") return exit_while_compiling();
  if (role == "signals") return compile_under_signals();
  if (role == "fill") return fill_device(words.size() > 2 ? words[2] : "");
  if (role == "locale") return use_locale();
  throw std::invalid_argument("no role " + role);
}

}  // namespace

bool has_loaded_nvrtc() {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return maps.str().find("libnvrtc") != std::string::npos;
}

}  // namespace warpfold::test

int main(int argc, char** argv) try {
  std::cout << warpfold::test::play({argv, argv + argc}) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
