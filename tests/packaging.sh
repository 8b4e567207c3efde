#!/usr/bin/env bash
# Takes the library and the Python package in every way that a user can, outside the checkout.
# Run it through `./dev test-packaging`, which builds the command first.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export WARPFOLD_CACHE_DIR=$work/cache CMAKE_GENERATOR=Ninja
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

consume() {
  local build=$1 program
  quietly cmake -S consumer -B "$build" --no-warn-unused-cli "${@:2}"
  quietly cmake --build "$build"
  for program in "$build"/from_c*; do expect "10 9 7 4" "$program"; done
  echo "ok: $build"
}

mkdir "the source"
tar -C "$root" -c --exclude './build*' --exclude './.*' . | tar -C "the source" -x
git -C "the source" init -q -b main
git -C "the source" add .
git -C "the source" -c user.name=test -c user.email=test@localhost commit -q -m Copy
cp -r "$root/tests/consumer" "$root/examples/embedding" .

for way in add_subdirectory FetchContent; do
  for shared in OFF ON; do
    consume "$way" -DWAY="$way" -DSOURCE="$work/the source" -DBUILD_SHARED_LIBS="$shared" \
      -DWARPFOLD_INSTALL=ON -DWARPFOLD_CUDA_INCLUDE_DIR="$cuda"
  done
done
quietly cmake --install FetchContent --prefix staged
mv staged shared
quietly cmake --install "$root/build" --prefix static

python3 -m venv venv
quietly venv/bin/pip wheel -w wheels -C cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0 \
  "git+file://$work/the%20source"
quietly venv/bin/pip install numpy wheels/warpfold-*.whl
rm -rf "the source" add_subdirectory FetchContent

for kind in static shared; do
  for way in find_package find_package_from_c; do
    consume "$way-$kind" -DWAY="$way" -DCMAKE_PREFIX_PATH="$work/$kind"
  done
done
! grep -rlF -e "$root" -e "$cuda" static/lib*/cmake shared/lib*/cmake || fail "a path is baked in"

symbols() { nm --demangle --defined-only --extern-only "$@" | cut -s -d ' ' -f 3-; }
! symbols --dynamic shared/lib*/libwarpfold.so |
  grep -Ev '^((typeinfo|typeinfo name|vtable) for )?(warpfold::|wf_)' || fail "it exports those"
! symbols static/lib*/libwarpfold.a | grep -E '(^|[^_[:alnum:]])((fmt|nlohmann)::|XXH)' ||
  fail "those could clash with a host's"
expect PyInit__native symbols --dynamic venv/lib/*/site-packages/warpfold/_native.*.so
for file in shared/lib*/libwarpfold.so static/bin/warpfold venv/lib/*/site-packages/warpfold/*.so; do
  ! readelf -d "$file" | grep -E 'NEEDED.*(fmt|xxhash|cuda|nvrtc)' || fail "$file needs those"
done
echo "ok: symbols"

for command in static/bin/warpfold venv/bin/warpfold; do
  expect 276 "$command" reduce --device emulator "$root/tests/engine/npy/version1.npy"
  quietly "$command" cache warm --ops max --types u8 --arch sm_90
  quietly "$command" cache clear
done
expect "[0 1 3]" env WARPFOLD_DEVICE=emulator venv/bin/python -c \
  'import numpy, warpfold; print(warpfold.scan(numpy.arange(3)))'
echo "ok: the commands and the wheel"

if command -v nvcc >/dev/null; then
  quietly cmake -S embedding -B guide -DCMAKE_PREFIX_PATH="$work/shared"
  quietly cmake --build guide
  guide/embedding || (($? == 77))
  echo "ok: the guide's program builds"
else
  echo "skipped: the guide's program needs the CUDA toolkit"
fi
