#include "runtime/cache/bundle.h"
#include "runtime/cache/framing.h"
#include "runtime/digest.h"
#include "tests/fuzz/fuzz.h"

namespace warpfold::test {
namespace {

void read(std::string_view bytes) {
  const runtime::Bundle bundle(file_holding(bytes));
  require(bundle.amount().bytes < bytes.size());
  for (const runtime::Bundle::Item& item : bundle.items()) {
    require(runtime::is_key(item.key));
    require(!bundle.keys(runtime::family_of(item.key)).empty());
    const std::optional<runtime::Entry> entry = bundle.find(item.key);
    require(!entry || (entry->key == item.key && !entry->is_host_code()));
  }
}

}  // namespace

// No mutation passes the index's checksum, so each input is also tried with a right one.
void try_input(std::string_view input) {
  allowing_refusal([&] { read(input); });
  std::string_view count = input.substr(std::min<std::size_t>(12, input.size()));
  const std::size_t end = 16 + std::size_t{36} * runtime::take_number(count).value_or(0);
  if (input.size() < end + runtime::kDigestLength) return;
  read(std::string(input).replace(end, runtime::kDigestLength,
                                  runtime::digest_of(input.substr(0, end))));
}

}  // namespace warpfold::test
