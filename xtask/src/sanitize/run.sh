#!/usr/bin/env bash
# Checks Warpline on a real GPU. `cargo xtask sanitize --bundle` packs this script beside the binaries that it runs.
set -euo pipefail

usage() {
  cat <<'END'
Usage: run.sh [--jobs N] [--limit SECONDS] [--logs DIR] [--only TEXT] [CHECK...]

Checks (default: all):
  plain     Every test at full size, with those that need a GPU.
  oldest    The ordinary tests, with kernels from the oldest supported NVRTC.
  memcheck, racecheck, initcheck, synccheck
            The ordinary tests at small sizes, under that tool of compute-sanitizer.

Options:
  --jobs N          Processes at once. Default: the number of cores.
  --limit SECONDS   Stop after this long. What has not finished by then fails.
  --logs DIR        Where to keep each process's output. Default: a new temporary folder.
  --only TEXT       Only the tests whose name contains this, such as sort-radix.
END
}

die() {
  echo "error: $*" >&2
  exit 1
}

bundle=$(cd "$(dirname "$0")" && pwd)
jobs=$(nproc) limit=0 logs="" only="" direct=() tools=() started=()
# A tool runs one kernel at a time, so a binary's tests are spread over processes. Starting one costs about a second.
tests_per_process=12

parse_arguments() {
  while (($#)); do
    case $1 in
      --jobs) [[ ${2-} =~ ^[1-9][0-9]*$ ]] || die "--jobs needs a number from 1"; jobs=$2; shift ;;
      --limit) [[ ${2-} =~ ^[1-9][0-9]*$ ]] || die "--limit needs a number of seconds"; limit=$2; shift ;;
      --logs) (($# > 1)) || die "--logs needs a folder"; logs=$2; shift ;;
      --only) (($# > 1)) || die "--only needs part of a test's name"; only=$2; shift ;;
      plain | oldest) direct+=("$1") ;;
      memcheck | racecheck | initcheck | synccheck) tools+=("$1") ;;
      -h | --help) usage; exit ;;
      *) usage >&2; echo "error: unknown argument $1" >&2; exit 2 ;;
    esac
    shift
  done
}

choose_every_check() {
  direct=(plain) tools=(memcheck racecheck initcheck synccheck)
  if [[ -d $bundle/oldest-nvrtc ]]; then
    direct+=(oldest)
  else
    echo "warning: the oldest NVRTC is not checked; pack the bundle with --oldest-nvrtc" >&2
  fi
}

# A toolkit's folders are often in neither search path.
find_toolkit() {
  local toolkit=${CUDA_HOME:-/usr/local/cuda}
  export PATH=$PATH:$toolkit/bin LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64
  if ((${#tools[@]})) && ! command -v compute-sanitizer >/dev/null; then
    die "compute-sanitizer was not found; install the CUDA toolkit, and add its bin folder to PATH or set CUDA_HOME"
  fi
}

# Compiles each kernel once, rather than in every process, and shows that there is a GPU.
fill_cache() {
  "$WARPLINE_BIN" info
  "$WARPLINE_BIN" kernels -o "$WARPLINE_KERNEL_CACHE" --quiet
  [[ " ${direct[*]} " == *" oldest "* ]] || return 0
  [[ -d $bundle/oldest-nvrtc ]] || die "this bundle has no kernels from the oldest NVRTC; pack it with --oldest-nvrtc"
  # Wherever the cache missed, this host's NVRTC would quietly stand in.
  local packed own kernel
  packed=$(<"$bundle/oldest-nvrtc/architecture")
  own=$("$WARPLINE_BIN" info | awk '/^compute capability/ { sub(/\./, "", $3); print "sm_" $3 }')
  [[ $packed == "$own" ]] || die "the oldest NVRTC's kernels are for $packed, not $own; leave out the check 'oldest'"
  for kernel in "$WARPLINE_KERNEL_CACHE"/*.kernel; do
    [[ -s $bundle/oldest-nvrtc/${kernel##*/} ]] || die "oldest-nvrtc lacks ${kernel##*/}; pack the bundle again"
  done
  cp -r "$bundle/oldest-nvrtc" "$scratch/oldest-nvrtc"
  chmod -R u+w "$scratch/oldest-nvrtc"
}

# chosen_tests BINARY [--ignored]
chosen_tests() {
  local name
  "$1" --list --format=terse "${@:2}" | sed -n 's/: test$//p' | while read -r name; do
    if [[ ${1##*/}::$name == *"$only"* ]]; then echo "$name"; fi
  done
}

# Lists a binary's tests once, because some open the GPU to do it.
list_tests() {
  local list=$scratch/${1##*/}
  { chosen_tests "$1" | sort >"$list.all" && chosen_tests "$1" --ignored | sort | comm -23 "$list.all" - >"$list.ordinary"; } ||
    die "${1##*/} cannot list its tests"
}

# run NAME COMMAND...: runs it to the end or to the limit, and records its verdict.
run() {
  local log=$logs/$1.log began=$SECONDS left=$((limit ? limit - SECONDS : 0)) status=0 verdict=ok
  if ((limit && left <= 0)); then
    status=124
    : >"$log"
  else
    timeout --kill-after=3 "$left" "${@:2}" >"$log" 2>&1 &
    trap 'kill $!' TERM
    wait $! || status=$?
  fi
  if ((status != 0 && limit && SECONDS >= limit - 1)) && ! grep -aqE '^=========  +at |FAILED' "$log"; then
    verdict=UNFINISHED
  # A tool may exit with 0 after a warning, after an error of its own, or after a crash that came before any CUDA call.
  elif ((status != 0)) || ! grep -aq 'test result: ok' "$log" || grep -aqE '=+ ([A-Z]+ SUMMARY: [1-9]|Error: )' "$log"; then
    verdict=FAILED
  fi
  echo "$verdict $1 $((SECONDS - began))" >>"$scratch/verdicts"
}

start() {
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n || true; done
  started+=("$1")
  run "$@" &
}

start_direct() {
  local check=$1 binary=$2 names cache=$WARPLINE_KERNEL_CACHE
  [[ $check == plain ]] || cache=$scratch/oldest-nvrtc
  mapfile -t names <"$scratch/${binary##*/}.ordinary"
  ((${#names[@]})) || return 0
  start "$check.${binary##*/}" env WARPLINE_KERNEL_CACHE="$cache" "$binary" --exact "${names[@]}"
}

# Together these would fill the GPU, so each waits for the one before.
run_large() {
  local names
  mapfile -t names < <(comm -23 "$scratch/${1##*/}.all" "$scratch/${1##*/}.ordinary")
  ((${#names[@]})) || return 0
  start "plain.${1##*/}.large" "$1" --ignored --test-threads=1 --exact "${names[@]}"
  wait
}

start_under_tool() {
  local tool=$1 binary=$2 names shards shard share
  # This binary makes the GPU trap on purpose, which the tools would report.
  [[ $binary != */device-fault ]] || return 0
  mapfile -t names <"$scratch/${binary##*/}.ordinary"
  shards=$(((${#names[@]} + tests_per_process - 1) / tests_per_process))
  for ((shard = 0; shard < shards; shard++)); do
    mapfile -t share < <(printf '%s\n' "${names[@]}" | sed -n "$((shard + 1))~${shards}p")
    # Tests ask for too much memory on purpose, so a refused call is no error, and some never open the GPU.
    # The tool has only ten ports by default, which all its processes on this host share.
    start "$tool.${binary##*/}.$shard" env WARPLINE_TEST_SIZE=small WARPLINE_POOL=off \
      compute-sanitizer --tool "$tool" --target-processes all --error-exitcode 86 --print-limit 20 \
      --report-api-errors no --require-cuda-init no --max-connections $((10 * jobs)) \
      "$binary" --test-threads=1 --exact "${share[@]}"
  done
}

summarize() {
  local verdict name check
  ((${#started[@]})) || die "these checks have no test whose name contains '$only'"
  for name in "${started[@]}"; do
    grep -qsF " $name " "$scratch/verdicts" && continue
    echo "It was killed before it had a verdict." >>"$logs/$name.log"
    echo "FAILED $name 0" >>"$scratch/verdicts"
  done
  while read -r verdict name _; do
    [[ $verdict == FAILED ]] || continue
    echo "FAILED: $name"
    { grep -aE -A4 '^========= [A-Z][a-z]|SUMMARY: [1-9]|panicked' "$logs/$name.log" || tail "$logs/$name.log"; } |
      grep -av 'Host Frame' | cut -c1-200 | sed -n '1,16s/^/  /p' || true
  done < <(sort "$scratch/verdicts")
  printf '\n%-10s %12s %9s %7s %11s %10s\n' check 'tests passed' processes failed unfinished 'longest s'
  for check in "${direct[@]}" "${tools[@]}"; do
    awk -v check="$check" -v logs="$logs" '
      index($2, check ".") == 1 {
        count[$1]++; all++; if ($3 > longest) longest = $3
        file = logs "/" $2 ".log"
        while ((getline line < file) > 0) if (line ~ /^test result: /) { split(line, word, " "); passed += word[4] }
      }
      END { printf "%-10s %12d %9d %7d %11d %10d\n", check, passed, all, count["FAILED"], count["UNFINISHED"], longest }
    ' "$scratch/verdicts"
  done
  # A tool that cannot attach lets the tests pass unwatched, and prints no summary.
  for check in "${tools[@]}"; do
    grep -aqsE '^=+ [A-Z]+ SUMMARY' "$logs/$check".*.log && continue
    echo "FAILED: $check finished no process that used the GPU"
    echo "FAILED $check 0" >>"$scratch/verdicts"
  done
  sort "$scratch/verdicts" >"$logs/verdicts"
  echo "$SECONDS s in all. Each process's verdict and output are in $logs"
  ! grep -qv '^ok ' "$scratch/verdicts"
}

parse_arguments "$@"
((${#direct[@]} + ${#tools[@]})) || choose_every_check
find_toolkit

scratch=$(mktemp -d)
trap 'jobs -pr | xargs -r kill; rm -rf "$scratch"' EXIT
export WARPLINE_BIN=$bundle/warpline WARPLINE_KERNEL_CACHE=$scratch/kernels
unset WARPLINE_TEST_SIZE WARPLINE_POOL
[[ ${WARPLINE_DEVICE-} == cuda* ]] || export WARPLINE_DEVICE=cuda
fill_cache
logs=${logs:-$(mktemp -d)}
mkdir -p "$logs"
for check in "${direct[@]}" "${tools[@]}"; do rm -f "$logs/$check".*.log; done

# The GPU takes turns between processes, so the tools would slow the full-size tests if they ran together.
for binary in "$bundle"/tests/*; do
  list_tests "$binary"
  for check in "${direct[@]}"; do start_direct "$check" "$binary"; done
done
wait
if [[ " ${direct[*]} " == *" plain "* ]]; then
  for binary in "$bundle"/tests/*; do run_large "$binary"; done
fi
for binary in "$bundle"/tests/*; do
  for tool in "${tools[@]}"; do start_under_tool "$tool" "$binary"; done
done
wait
summarize
