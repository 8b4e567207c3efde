#include "engine/cli/cache/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "runtime/environment.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";
constexpr std::size_t kBarWidth = 30;

}  // namespace

ProgressBar::ProgressBar(std::size_t total, bool is_wanted)
    : total_(total),
      is_shown_(is_wanted && total != 0 && ::isatty(STDERR_FILENO) != 0 &&
                runtime::environment("TERM") != "dumb") {
  draw();
}

ProgressBar::~ProgressBar() {
  if (is_shown_) std::fputs(kClearLine, stderr);
}

void ProgressBar::advance(bool was_work) {
  const std::lock_guard lock(mutex_);
  ++done_;
  worked_ += was_work ? 1 : 0;
  draw();
}

void ProgressBar::draw() const {
  if (!is_shown_) return;
  std::string left;
  if (worked_ != 0) {
    const auto each = (std::chrono::steady_clock::now() - start_) / worked_;
    left = fmt::format(
        ", about {} left",
        runtime::duration_text(std::chrono::ceil<std::chrono::seconds>(each * (total_ - done_))));
  }
  std::fputs(
      fmt::format("{}[{:<{}}] {}/{} kernels{}", kClearLine,
                  std::string(kBarWidth * done_ / total_, '#'), kBarWidth, done_, total_, left)
          .c_str(),
      stderr);
}

}  // namespace warpfold::cli
