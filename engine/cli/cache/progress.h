// A progress bar on standard error, if that is a terminal.
#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>

namespace warpfold::cli {

// Safe to use from many threads. It leaves nothing on the screen.
class ProgressBar {
 public:
  ProgressBar(std::size_t total, bool is_wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Steps that were no work say nothing of how long the rest will take.
  void advance(bool was_work);

 private:
  void draw() const;

  std::size_t total_;
  bool is_shown_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::size_t done_ = 0;
  std::size_t worked_ = 0;
};

}  // namespace warpfold::cli
