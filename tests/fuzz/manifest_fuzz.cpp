#include "engine/ahead/manifest.h"
#include "tests/fuzz/fuzz.h"

// As far as `warpfold cache warm` goes before it compiles.
void warpfold::test::try_input(std::string_view input) {
  for (const detail::WantedCall& wanted : detail::parse_manifest(input, "input").calls) {
    const auto source = wanted.call->source(90, wanted.portable, {});
    require(!source || !source->text.empty());
  }
}
