// One search for one kernel, in one layer after another.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "runtime/cache/layer.h"

namespace warpfold::runtime {

// Puts an entry to use. It throws BadBinary if the device will not have it.
using UseEntry = std::function<void(const Entry&)>;

// Each search returns the key of the entry that it has put to use, if any.
class Lookup {
 public:
  Lookup(const Compiler& compiler, const Stub& source, int architecture, const UseEntry& use);

  std::optional<std::string> exact(const Layer& layer, const Recipe& recipe);

  // The best entry of this source that the device can run. With a `build` it must be what that
  // build of the compiler made for this very architecture.
  std::optional<std::string> suitable(const Layer& layer, const std::string* build = nullptr);

  // The entries that should have served and did not, each with the reason.
  [[nodiscard]] const std::set<std::string>& faults() const { return faults_; }

  // For the message of a miss: the layer, and from a few of its entries why it may be of no use.
  [[nodiscard]] std::string describe(const Layer& layer) const;

 private:
  std::optional<Entry> read(const Layer& layer, const std::string& key);
  [[nodiscard]] int rank_of(const Entry& entry) const;
  bool try_to_use(const Layer& layer, const Entry& entry);

  const Compiler& compiler_;
  const Stub& source_;
  int architecture_;
  const UseEntry& use_;
  std::set<std::string> refused_;  // digests of binaries
  std::set<std::string> faults_;
};

}  // namespace warpfold::runtime
