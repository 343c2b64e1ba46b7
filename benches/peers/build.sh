#!/usr/bin/env bash
# Builds a C++ peer unless built/ has it, and prints its path: build.sh cub.cu
# nvcc is taken from the PATH, and CCCL and RAPIDS from the packages that python3 finds. CUDA_ARCH names a GPU other than
# the one at hand, such as sm_90.
set -euo pipefail
cd "$(dirname "$0")"
source=$1
built=$PWD/built/${source%.*}-$(cat "$source" peer.h timing.cuh cub_shared.cuh build.sh | cksum | cut -d' ' -f1)

fail() { echo "$1" >&2 && exit 1; }

# The path of a file or folder in the installed packages, or nothing.
find_path() {
  python3 -c 'import os, sys; print(next(filter(os.path.exists, (f"{p}/{sys.argv[1]}" for p in sys.path if p)), ""))' "$1"
}

with_rapids() {
  for package in "$@"; do
    folder=$(find_path "$package/include")
    [ -n "$folder" ] || fail "python3 has no package $package"
    flags+=(-I"$folder/rapids" -I"$folder" -L"$folder/../lib64" -Wl,-rpath,"$folder/../lib64")
  done
  cuda=$(dirname "$(realpath "$(command -v nvcc)")")/..
  flags+=(-std=c++20 -O2 -I"$cuda/include" -L"$cuda/lib64" -L"$cuda/lib" -l:libcudart.so.13)
}

if [ ! -e "$built" ]; then
  command -v nvcc >/dev/null || fail "nvcc is not on the PATH"
  mkdir -p built
  flags=(-o "$built.part")
  case $source in
    cub.cu | cub_segmented.cu)
      cccl=$(find_path nvidia/cu13/include/cccl)
      nvcc -O3 -std=c++17 -arch="${CUDA_ARCH:-native}" ${cccl:+-I"$cccl"} "$source" "${flags[@]}" ;;
    cusparse.cu) nvcc -O3 -std=c++17 "$source" "${flags[@]}" -lcusparse ;;
    alloc.cpp) with_rapids librmm rapids_logger && g++ "$source" "${flags[@]}" -lrmm -lrapids_logger ;;
    cuvs_sparse.cpp | cuvs_rabitq.cpp)
      with_rapids librmm libraft libcuvs rapids_logger
      # RAFT includes the headers of cuBLAS and its siblings, which a small toolkit leaves to the wheels.
      cublas=$(find_path nvidia/cu13/include/cublas_v2.h)
      g++ -shared -fPIC -Wno-deprecated-declarations "$source" "${flags[@]}" ${cublas:+-idirafter "${cublas%/*}"} -lcuvs -lrmm ;;
    *) fail "there is no peer $source" ;;
  esac >&2 || fail "$source did not compile"
  mv "$built.part" "$built"
fi
echo "$built"
