// What the fuzz targets share. Each includes this once, and defines try_input.
#pragma once

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>
#include <warpfold/error.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/files.h"

namespace warpfold::test {

// It may refuse the input with an Error. Anything else that it throws is a finding.
void try_input(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

template <class Call>
void allowing_refusal(Call call) {
  try {
    call();
  } catch (const Error& error) {
    require(*error.what() != '\0');
  }
}

// The path of a file in memory that holds `bytes`, until the next call.
inline std::string file_holding(std::string_view bytes) {
  static const runtime::FileDescriptor file(::memfd_create("input", 0));
  require(::ftruncate(file.get(), 0) == 0 &&
          ::pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace warpfold::test

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  warpfold::test::allowing_refusal([&] { warpfold::test::try_input(input); });
  return 0;
}
