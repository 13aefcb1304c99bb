# shellcheck shell=bash
# What the tests of sheaf_checkpoint share. The files are under `job`, and `ranks` is the job's size.
# shellcheck source=test/scripts/mpi.sh
. "$SHEAF_SOURCE_DIR/test/scripts/mpi.sh"

need_open_mpi
export PRTE_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_odls_base_sigkill_timeout=0
# These jobs do not use UCX, whose memory hooks would take most of each one's time to install.
export UCX_MEM_EVENTS=no
program=$SHEAF_STAGE/bin/sheaf_checkpoint
pattern='job/node %r/%s 100%.bin'
ranks=6
launcher=()
# All ranks are on one machine, unless a test gives them nodes.
options=(--survive ranks)

file() { echo "${pattern//%r/$1}"; }
tool() { job "$ranks" "${launcher[@]}" "$program" "${options[@]}" "$@" "$pattern"; }
# Some folders are read-only.
discard() { chmod -fR u+rwx "$@"; rm -rf "$@"; }
trap 'discard "$scratch"' EXIT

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

# struck STEP KIND COMMAND: rank 1 meets that fault of fault.c. Fails if it has fewer steps.
struck() {
  local launcher=("${launcher[@]}" env "FAULT=1 $1 $2" "STRUCK=$PWD/struck" "LD_PRELOAD=$SHEAF_TEST_DRIVERS/checkpoint_fault.so")
  rm -f struck
  tool "$3" >output 2>&1
  echo $? >status
  [[ -e struck ]]
}
told_all() { cat output && if [[ $1 == kill ]]; then [[ $(<status) != 0 ]]; else grep 'rank 1: .*No space left' output; fi; }
start_from() { discard job && cp -a "$1" job; }

# make_tree FOLDER RANK: something of every kind.
make_tree() {
  mkdir -p "$1"/{empty,'odd name'/deep,shut,shared} && (
    cd "$1" && head -c $((300000 + 7 * $2)) /dev/urandom >weights && echo "rank $2" >"only $2" && : >nothing &&
      head -c 5000 /dev/urandom >'odd name/deep/new'$'\n''line' && echo secret >shut/key &&
      ln -s weights link && ln -s /nowhere/at/all dangling && ln -s .. 'odd name/up' &&
      chmod 400 shut/key && chmod 500 shut && chmod 3775 shared && chmod 751 weights . && chmod 640 nothing
  )
}
# listing FOLDER [FIND-TEST...]: kinds, permissions, names, targets and contents.
listing() { (cd "$1" && find . -mindepth 1 "${@:2}" -printf '%y %m %p %l\n' -type f -exec cksum {} + | sort); }

# on NODES COMMAND...: each rank runs in job/NODE, for its letter of NODES, and sees only that.
on() {
  # shellcheck disable=SC2016
  local options=() ranks=${#1} launcher=(bash -c 'node=${0:${OMPI_COMM_WORLD_RANK:-$PMI_RANK}:1}
    mkdir -p "job/$node" && cd "job/$node" && exec "$@" --node "$node"' "$1" "${launcher[@]}")
  "${@:2}"
}
