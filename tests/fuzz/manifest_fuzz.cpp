#include "engine/codegen/stub.h"
#include "engine/manifest/manifest.h"
#include "tests/fuzz/fuzz.h"

// As far as `warpfold cache warm` goes before it compiles.
void warpfold::test::try_input(std::string_view input) {
  for (const detail::WantedKernel& wanted : detail::parse_manifest(input, "input").kernels) {
    require(!write_stub(wanted.kernel, detail::feature_level(90, wanted.portable)).text.empty());
  }
}
