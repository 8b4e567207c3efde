// Sharded calls over NCCL. Only a program that includes this needs NCCL, and it links its own.
#pragma once

#include <nccl.h>
#include <warpfold/error.h>
#include <warpfold/shards.h>

#include <string>

namespace warpfold {

// It borrows `comm`, which must be a blocking one. Make no sharded call inside ncclGroupStart: the
// all-gather would be queued after the kernel that needs it.
inline Communicator over_nccl(ncclComm_t comm) {
  static constexpr auto kCheck = [](ncclResult_t result, const char* call) {
    if (result == ncclSuccess) return;
    throw Error(ErrorCode::kTransport,
                std::string(call) + " failed: " + ncclGetErrorString(result));
  };
  Communicator communicator;
  kCheck(ncclCommUserRank(comm, &communicator.rank), "ncclCommUserRank");
  kCheck(ncclCommCount(comm, &communicator.size), "ncclCommCount");
  communicator.all_gather = [comm](const void* mine, void* all, std::size_t bytes, Stream stream) {
    kCheck(ncclAllGather(mine, all, bytes, ncclUint8, comm, stream), "ncclAllGather");
  };
  return communicator;
}

}  // namespace warpfold
