// Built as libcuda.so.1. A process that so much as loads it ends with 99.
#include <unistd.h>

namespace {

[[gnu::constructor]] void trip() { ::_exit(99); }

}  // namespace
