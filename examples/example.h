// What the examples share: an engine, copies to and from it, and a check of the answers.
#pragma once

#include <warpfold/warpfold.h>

#include <cmath>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

// Runs `body` on a GPU if there is one, else on the emulator. Returns the exit code.
inline int run(void (*body)(const warpfold::Engine&)) try {
  using warpfold::Device;
  const warpfold::Engine engine(
      {.device = why_unusable(Device::cuda()) ? Device::emulator() : Device::cuda()});
  std::cout << "on " << engine.device_name() << '\n';
  body(engine);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

template <class T>
warpfold::Buffer upload(const warpfold::Engine& engine, const std::vector<T>& values) {
  warpfold::Buffer buffer = engine.allocate(values.size() * sizeof(T));
  buffer.upload(values.data(), buffer.size_bytes());
  return buffer;
}

// Prints the start of the buffer, and throws unless it is close to `expected`.
template <class T>
void show(const std::string& label, const warpfold::Buffer& buffer,
          const std::vector<T>& expected) {
  std::vector<T> values(expected.size());
  buffer.download(values.data(), values.size() * sizeof(T));
  std::cout << label << ':';
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i < 8) std::cout << ' ' << values[i];
    if (!(std::abs(static_cast<double>(values[i] - expected[i])) < 1e-4)) {
      throw std::runtime_error(label + " is wrong at item " + std::to_string(i));
    }
  }
  std::cout << (values.size() > 8 ? " ...\n" : "\n");
}

// Throws unless the loop converged.
inline void show_status(const warpfold::LoopStatus& status) {
  const std::string rounds = std::to_string(status.rounds) + " rounds";
  if (!status.converged) throw std::runtime_error("no convergence in " + rounds);
  std::cout << "converged in " << rounds << '\n';
}

}  // namespace example
