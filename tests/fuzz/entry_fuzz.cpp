#include "runtime/cache/bundle.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/digest.h"
#include "tests/fuzz/fuzz.h"

namespace warpfold::test {
namespace {

void decode(std::string_view bytes) {
  // The key that it claims follows the name of its section, and that section's length.
  constexpr std::string_view kName{"\3\0\0\0key", 7};
  const std::size_t at = bytes.find(kName);
  const std::string_view key =
      at == bytes.npos
          ? ""
          : bytes.substr(std::min(at + kName.size() + 4, bytes.size()), runtime::kDigestLength);
  const runtime::Inspection found = runtime::decode_entry(bytes, key);
  if (found.state != runtime::EntryState::kValid) return require(!found.problem.empty());
  require(runtime::is_key(found.entry.key));
  require(runtime::decode_entry(runtime::encode_entry(found.entry), key).entry == found.entry);
  runtime::can_travel(found.entry);
  runtime::nvrtc_suitability(found.entry.recipe, 90, 13000);
}

}  // namespace

// No mutation passes the checksum, so each input is also tried with a right one.
void try_input(std::string_view input) {
  decode(input);
  constexpr std::size_t kStart = runtime::kEntryPreambleBytes;
  if (input.size() < kStart + runtime::kDigestLength) return;
  const std::array parts{input.substr(0, kStart), input.substr(kStart + runtime::kDigestLength)};
  decode(
      std::string(input).replace(kStart, runtime::kDigestLength, runtime::digest_of_parts(parts)));
}

}  // namespace warpfold::test
