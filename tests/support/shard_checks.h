// Sharded calls against the same call on the whole array. Every rank of a communicator runs these.
#pragma once

#include <warpfold/warpfold.h>

namespace warpfold::test {

// Throws at the first difference. It makes the same collective calls on every rank, with random
// shards, of which some are empty.
void check_sharded_calls(const Engine& engine, const Communicator& communicator, int rounds);

}  // namespace warpfold::test
