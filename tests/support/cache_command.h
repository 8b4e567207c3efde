// `warpfold cache`, as a real process on a cache of its own. Loading the driver would end it.
#pragma once

#include "tests/support/child.h"
#include "tests/support/entries.h"
#include "tests/support/harness.h"

namespace warpfold::test {

struct CacheCommand : TemporaryCache {
  Words environment;

  [[nodiscard]] Words command(const Words& words) const {
    return joined(joined({"-u", "WARPFOLD_DEVICE", "LD_LIBRARY_PATH=" WF_TRIPWIRE,
                          "WARPFOLD_CACHE_DIR=" + cache.directory().string()},
                         environment),
                  joined({WF_COMMAND, "cache"}, words));
  }

  std::string text_of(const Words& words) const {
    const runtime::ProcessResult result = Child(command(words)).wait();
    CHECK_MESSAGE(result.exit_code == 0, result.errors);
    return result.output;
  }

  nlohmann::json json_of(const Words& words) const {
    return Child(command(joined(words, {"--json"}))).report();
  }

  void check_fails(const Words& words, int exit_code, std::string_view text) const {
    const runtime::ProcessResult result = Child(command(words)).wait();
    INFO(result.output, result.errors);
    CHECK(result.exit_code == exit_code);
    CHECK(contains(result.output + result.errors, text));
  }
};

}  // namespace warpfold::test
