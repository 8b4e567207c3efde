// Run under mpiexec. All ranks use the device that WARPFOLD_DEVICE names, else a GPU if there is
// one.
#include <warpfold/mpi.h>

#include <cstdlib>
#include <iostream>

#include "tests/support/shard_checks.h"

int main(int argc, char** argv) try {
  using namespace warpfold;
  MPI_Init(&argc, &argv);
  const char* named = std::getenv("WARPFOLD_DEVICE");
  const Device usable = why_unusable(Device::cuda()) ? Device::emulator() : Device::cuda();
  const Engine engine({.device = named != nullptr ? parse_device(named) : usable});
  const Communicator world = over_mpi(MPI_COMM_WORLD);
  test::check_sharded_calls(engine, world, 10);
  std::cout << "rank " << world.rank << " of " << world.size << " agrees on "
            << engine.device_name() << '\n';
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
