# shellcheck shell=bash
# What the tests of sheaf_checkpoint share. The files are under `job`, and `ranks` is the job's size.
# shellcheck source=test/scripts/mpi.sh
. "$SHEAF_SOURCE_DIR/test/scripts/mpi.sh"

need_open_mpi
export PRTE_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_odls_base_sigkill_timeout=0
program=$SHEAF_BUILD_DIR/sheaf_checkpoint
pattern='job/node %r/%s 100%.bin'
ranks=6
launcher=()

file() { echo "${pattern//%r/$1}"; }
tool() { job "$ranks" "${launcher[@]}" "$program" "$@" "$pattern"; }

# make_files SIZE...
make_files() {
  local rank=0 size
  for size in "$@"; do
    mkdir -p "job/node $rank" && head -c "$size" /dev/urandom >"$(file $rank)"
    rank=$((rank + 1))
  done
}

# snapshot [FIND-TEST...]: names, permissions and contents.
snapshot() { find job -type f "$@" -printf '%m ' -exec cksum {} \; | sort; }
# is_as SNAPSHOT [FIND-TEST...]
is_as() { diff "$1" <(snapshot "${@:2}"); }
flip() { printf '%b' "\\$(printf %o $(($(od -An -tu1 -j "$2" -N 1 "$1") ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
