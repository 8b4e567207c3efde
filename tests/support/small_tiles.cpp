#include "tests/support/small_tiles.h"

#include <map>
#include <mutex>

namespace warpfold::test {

const Engine& engine_with(Tiles tiles, bool portable) {
  if (tiles == Tiles::kUsual) return portable ? portable_engine() : engine();
  static std::mutex mutex;
  static std::map<std::pair<Tiles, bool>, Engine> engines;
  const std::lock_guard lock(mutex);
  if (!engines.contains({tiles, portable})) {
    detail::Tuning tuning = tuning_of(tiles);
    if (portable && tiles != Tiles::kSmall) tuning.feature_level = 75;
    engines.emplace(
        std::pair{tiles, portable},
        detail::make_tuned_engine({.device = device(), .portable_kernels = portable}, tuning));
  }
  return engines.at({tiles, portable});
}

}  // namespace warpfold::test
