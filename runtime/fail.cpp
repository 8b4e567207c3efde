#include "runtime/fail.h"

namespace warpfold::runtime {

void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args values) {
  throw Error(code, fmt::vformat(format, values));
}

}  // namespace warpfold::runtime
