# What the build fetches in place of a library that the machine lacks: an archive, its SHA-256, and
# the folder in it that holds the headers.
set(WARPFOLD_PIN_cli11 https://github.com/CLIUtils/CLI11/archive/v2.7.2.tar.gz
  46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da include)
set(WARPFOLD_PIN_dlpack https://github.com/dmlc/dlpack/archive/v1.3.tar.gz
  f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f include)
set(WARPFOLD_PIN_doctest https://github.com/onqtam/doctest/archive/v2.5.2.zip
  988fd276cd1c2786790776cd8d9715766d21b45718256bff123a30379a6352a7 .)
set(WARPFOLD_PIN_fmt https://github.com/fmtlib/fmt/archive/12.2.0.tar.gz
  8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0 include)
set(WARPFOLD_PIN_json https://github.com/nlohmann/json/archive/v3.12.0.tar.gz
  4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187 include)
set(WARPFOLD_PIN_xxhash https://github.com/Cyan4973/xxHash/archive/v0.8.3.tar.gz
  aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80 .)
