// Single values as text, in no locale.
#pragma once

#include <warpfold/options.h>

#include <string>
#include <string_view>

namespace warpfold::cli {

// An integer (decimal or 0x...), a float, inf, nan, 1+2j, true or false. Throws for anything else.
Seed parse_seed(std::string_view text);

// A float is given with the fewest digits that read back as the same f32 or f64.
std::string item_text(DType type, const char* item);

}  // namespace warpfold::cli
