// Calls that a program will make later, so that their kernels can be compiled together.
#pragma once

#include <warpfold/export.h>
#include <warpfold/kernel.h>
#include <warpfold/loop.h>
#include <warpfold/op.h>
#include <warpfold/options.h>
#include <warpfold/predicate.h>
#include <warpfold/view.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace warpfold {

namespace detail {
struct ListedCall;
}  // namespace detail

// Set the fields by name, in order: later releases will add more.
struct PrepareOptions {
  // How many kernels are compiled at a time, up to 256. With 0 it is one for each core that the
  // process may use, up to 32. The threads end before the call returns. In a static constructor of
  // a library that is being loaded it must be 1: other threads would wait for the loader.
  int threads = 0;
};

// For Engine::prepare. It belongs to no engine, borrows nothing and follows no pointer, so views
// may be null. A call's stream must still exist when the list is prepared.
class WARPFOLD_API CallList {
 public:
  // Each takes what the Engine's call of that kind does. If the call is wrong it throws, and the
  // list is as it was.
  void add_scan(const Views& inputs, const Views& outputs, const Op& op,
                const ScanOptions& options = {});
  void add_reduce(const Views& inputs, const Views& outputs, const Op& op,
                  const ReduceOptions& options = {});
  void add_select(const Views& inputs, const Views& outputs, const View& count,
                  const Predicate& keep, const SelectOptions& options = {});
  void add_loop(const Loop& loop, const KernelArguments& arguments,
                const LoopOptions& options = {});
  void add_kernel(const Kernel& kernel, const KernelArguments& arguments,
                  const KernelOptions& options = {});

  [[nodiscard]] std::size_t size() const noexcept { return calls_.size(); }

 private:
  friend class Engine;

  std::vector<std::shared_ptr<const detail::ListedCall>> calls_;
};

}  // namespace warpfold
