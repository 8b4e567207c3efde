// Sharded calls over MPI. Only a program that includes this needs MPI, and it links its own.
#pragma once

#include <mpi.h>
#include <warpfold/error.h>
#include <warpfold/shards.h>

#include <array>
#include <climits>
#include <string>

namespace warpfold {

// It borrows `comm`. The states travel through host memory, so any MPI will do, and each call waits
// for its stream.
inline Communicator over_mpi(MPI_Comm comm) {
  static constexpr auto kCheck = [](int result, const char* call) {
    if (result == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(result, text.data(), &length);
    throw Error(ErrorCode::kTransport, std::string(call) + " failed: " + text.data());
  };
  Communicator communicator{.on_host = true};
  kCheck(MPI_Comm_rank(comm, &communicator.rank), "MPI_Comm_rank");
  kCheck(MPI_Comm_size(comm, &communicator.size), "MPI_Comm_size");
  communicator.all_gather = [comm](const void* mine, void* all, std::size_t bytes, Stream) {
    if (bytes / 8 > INT_MAX) {
      throw Error(ErrorCode::kUnsupported,
                  std::to_string(bytes) + " bytes of states are more than MPI_Allgather can count");
    }
    const auto words = static_cast<int>(bytes / 8);
    kCheck(MPI_Allgather(mine, words, MPI_UINT64_T, all, words, MPI_UINT64_T, comm),
           "MPI_Allgather");
  };
  return communicator;
}

}  // namespace warpfold
