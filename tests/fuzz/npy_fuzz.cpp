#include "engine/cli/npy.h"
#include "tests/fuzz/fuzz.h"

void warpfold::test::try_input(std::string_view input) {
  cli::NpyReader reader(file_holding(input));
  require(reader.read_data().size() == reader.size() * size_of(reader.dtype()));
  const cli::NpyHeader again =
      cli::parse_npy_header(cli::format_npy_header(reader.dtype(), reader.shape()), "again");
  require(again.dtype == reader.dtype() && again.shape == reader.shape());
}
