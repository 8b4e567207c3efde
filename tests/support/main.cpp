#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>

#include "runtime/files.h"
#include "tests/support/harness.h"

int main(int argc, char** argv) try {
  // The tests never touch the user's own cache.
  const warpfold::runtime::TemporaryDirectory cache;
  ::setenv("WARPFOLD_CACHE_DIR", cache.path().c_str(), 0);
  std::cout << "device: " << warpfold::test::engine().device_name() << '\n';
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
