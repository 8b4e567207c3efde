// One search for one kernel, in one layer after another.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "runtime/cache/layer.h"

namespace warpfold::runtime {

// Puts an entry to use. It throws kDevice if the device will not have it.
using UseEntry = std::function<void(const Entry&)>;

// Each search returns the key of the entry that it has put to use, if any.
class Lookup {
 public:
  Lookup(const Compiler& compiler, const KernelSource& source, int architecture,
         const UseEntry& use);

  std::optional<std::string> exact(const Layer& layer, const Recipe& recipe);

  // The best entry of this source that the device can run. With a `build` it must be what that
  // build of the compiler made for this very architecture.
  std::optional<std::string> suitable(const Layer& layer, const std::string* build = nullptr);

  // What was found and was of no use, for the message of a miss. It may be empty.
  [[nodiscard]] const std::string& near_miss() const { return near_miss_; }

 private:
  [[nodiscard]] bool has_the_source(const Entry& entry) const;
  bool try_to_use(const Entry& entry);

  const Compiler& compiler_;
  const KernelSource& source_;
  int architecture_;
  const UseEntry& use_;
  std::set<std::string> refused_;  // digests of binaries
  std::string near_miss_;
};

}  // namespace warpfold::runtime
