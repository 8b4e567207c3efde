// It has a copy of fmt of its own, and catches the library's exception.
#include <fmt/ranges.h>
#include <warpfold/warpfold.h>

#include <array>
#include <cstdio>

int main() try {
  namespace wf = warpfold;
  std::array items{1, 2, 3, 4};
  const wf::View x(items.data(), wf::i32, {items.size()});
  const wf::Engine engine({.device = wf::Device::emulator()});
  engine.scan(x, x, wf::ops::sum, {.reverse = true});
  try {
    engine.scan(x, x, wf::ops::sum, {.over = wf::axis(1)});
  } catch (const wf::Error&) {
    fmt::print("{}\n", fmt::join(items, " "));
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
