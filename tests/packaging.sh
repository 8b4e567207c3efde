#!/usr/bin/env bash
# Takes the library and the Python package in every way that a user can, outside the checkout.
# Run it through `./dev test-packaging`, which builds the library and the wheel first.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export WARPFOLD_CACHE_DIR=$root/build/test-cache CMAKE_GENERATOR=Ninja
cuda=$(sed -n 's/^WARPFOLD_CUDA_INCLUDE_DIR:PATH=//p' "$root/build/CMakeCache.txt")

fail() {
  echo "packaging: $*" >&2
  exit 1
}

quietly() { "$@" >log 2>&1 || { tail -n 60 log >&2 && fail "failed: $*"; }; }

expect() {
  local printed
  printed=$("${@:2}") || true
  [[ $printed == "$1" ]] || fail "${*:2} printed '$printed', not '$1'"
}

# Fails if a line that the command prints matches, or if it fails or prints nothing.
refuse_lines() {
  local why=$1 pattern=$2 lines
  lines=$("${@:3}") && [[ -n $lines ]] || fail "nothing to check for '$why' from: ${*:3}"
  if grep -P -e "$pattern" <<<"$lines" >&2; then fail "$why"; fi
}

consume() {
  local build=$1 program
  quietly cmake -S consumer -B "$build" --no-warn-unused-cli "${@:2}"
  quietly cmake --build "$build"
  for program in "$build"/from_c*; do expect "10 9 7 4" "$program"; done
  echo "ok: $build ${2#-DWAY=}"
}

# Stands in for a library's own archive with one of this machine's headers, laid out the same way.
pin_local_copy() {
  local name=$1 folder=$2 headers=$3
  mkdir -p "copies/$name/$folder"
  cp -r "$headers" "copies/$name/$folder"
  tar -C copies -czf "copies/$name.tar.gz" "$name"
  echo "list(POP_FRONT WARPFOLD_PIN_$name url hash)
list(PREPEND WARPFOLD_PIN_$name file://$work/copies/$name.tar.gz $(sha256sum <"copies/$name.tar.gz" | cut -c -64))" \
    >>"the source/cmake/pins.cmake"
}

header() { "${CXX:-c++}" -std=c++20 -M -MG -x c++ - <<<"#include <$1>" | grep -o "[^ ]*/$1" | head -n 1; }

mkdir "the source"
tar -C "$root" -c --exclude './build*' --exclude ./dist --exclude './.*' . | tar -C "the source" -x
pin_local_copy fmt include "$(dirname "$(header fmt/format.h)")"
pin_local_copy json include "$(dirname "$(header nlohmann/json.hpp)")"
pin_local_copy cli11 include "$(dirname "$(header CLI/CLI.hpp)")"
pin_local_copy xxhash . "$(header xxhash.h)"
git -C "the source" init -q -b main
git -C "the source" add .
git -C "the source" -c user.name=test -c user.email=test@localhost commit -q -m Copy
cp -r "$root/tests/consumer" "$root/examples/embedding" .

# This is also the build with clang++.
for way in FetchContent add_subdirectory; do
  for shared in OFF ON; do
    consume within -DWAY="$way" -DSOURCE="$work/the source" -DBUILD_SHARED_LIBS="$shared" \
      -DWARPFOLD_INSTALL=ON -DWARPFOLD_CUDA_INCLUDE_DIR="$cuda" -DCMAKE_CXX_COMPILER=clang++
  done
done
quietly cmake --install within --prefix staged
mv staged shared
quietly cmake --install "$root/build" --prefix static

# As on a machine that has only a compiler: fmt and xxHash are too old, and the others are missing.
mkdir old
printf '#define XXH_VERSION_MAJOR 0\n#define XXH_VERSION_MINOR 7\n#error too old\n' >old/xxhash.h
mkdir old/fmt
echo '#error too old' >old/fmt/format.h
echo 'set(PACKAGE_VERSION 8.1.1)' >old/fmt/fmt-config-version.cmake
echo 'message(FATAL_ERROR "too old")' >old/fmt/fmt-config.cmake
python3 -m venv --without-pip from-git
python3 -m venv --without-pip from-wheel
CXXFLAGS="-isystem $work/old" quietly pip --python from-git/bin/python install --no-compile -v \
  -C cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0 -C cmake.define.fmt_DIR="$work/old/fmt" \
  -C cmake.define.WARPFOLD_XXHASH_INCLUDE_DIR="$work/old" \
  -C cmake.define.CMAKE_IGNORE_PREFIX_PATH='/;/usr;/usr/local' \
  numpy "git+file://$work/the%20source"
expect 4 grep -c 'missing or too old, so the build takes it from file:' log
quietly pip --python from-wheel/bin/python install --no-compile numpy "$root"/dist/*manylinux*.whl
rm -rf "the source" within copies

for kind in static shared; do
  for way in find_package find_package_from_c; do
    consume "$way-$kind" -DWAY="$way" -DCMAKE_PREFIX_PATH="$work/$kind"
  done
  # The command is the guide's own.
  mkdir "pkg-config-$kind"
  cp consumer/from_c.c "pkg-config-$kind/main.c"
  libraries=$(dirname "$work/$kind"/lib*/pkgconfig)
  PKG_CONFIG_PATH=$libraries/pkgconfig quietly env -C "pkg-config-$kind" \
    bash -c "$(grep '^cc .*pkg-config' "$root/docs/c-api.md")"
  LD_LIBRARY_PATH=$libraries expect "10 9 7 4" "pkg-config-$kind/main"
  refuse_lines "a path is baked in" "\Q$root\E|\Q$cuda\E|\Q$work\E" \
    cat "$libraries"/cmake/warpfold/* "$libraries/pkgconfig/warpfold.pc"
done

symbols() { nm --demangle --defined-only --extern-only "$@" | cut -s -d ' ' -f 3-; }
needed() { readelf -d "$1" | grep NEEDED; }
package=$(echo from-wheel/lib/*/site-packages/warpfold)
refuse_lines "it exports those" '^(?!((typeinfo|typeinfo name|vtable) for )?(warpfold::|wf_))' \
  symbols --dynamic shared/lib*/libwarpfold.so
refuse_lines "those could clash with a host's" '(^|\W)((fmt|nlohmann)::|XXH)' \
  symbols static/lib*/libwarpfold.a
expect PyInit__native symbols --dynamic "$package"/_native.*.so
for file in shared/lib*/libwarpfold.so static/bin/warpfold "$package"/*.so "$package/bin/warpfold"; do
  refuse_lines "$file needs those" '\[(?!(lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so|ld-))' needed "$file"
done
echo "ok: pkg-config and symbols"

for command in static/bin/warpfold from-{wheel,git}/bin/warpfold; do
  expect 276 "$command" reduce --device emulator "$root/tests/engine/npy/version1.npy"
  quietly "$command" cache warm --ops max --types u8 --arch sm_90 --calls reduce --over flat --dir cache
  quietly "$command" cache clear --dir cache
done
for python in from-{wheel,git}/bin/python; do
  expect "[0 1 3]" env WARPFOLD_DEVICE=emulator "$python" -c \
    'import numpy, warpfold; print(warpfold.scan(numpy.arange(3)))'
done
echo "ok: the commands, the wheel and the git URL"

if command -v nvcc >/dev/null; then
  quietly cmake -S embedding -B guide -DCMAKE_PREFIX_PATH="$work/shared"
  quietly cmake --build guide
  guide/embedding || (($? == 77))
  echo "ok: the guide's program builds"
else
  echo "skipped: the guide's program needs the CUDA toolkit"
fi
