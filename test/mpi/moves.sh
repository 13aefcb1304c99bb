# shellcheck shell=bash
# What the tests of ranks that move share. Nodes are folders under `job`, named by one letter.
# shellcheck source=test/mpi/checkpoint.sh
. "$SHEAF_SOURCE_DIR/test/mpi/checkpoint.sh"

umask 022

# place NODES: copies each rank's checkpoint from `wanted` to its node.
place() {
  local rank
  for ((rank = 0; rank < ${#1}; ++rank)); do
    mkdir -p "$(dirname "job/${1:rank:1}/$(file $rank)")" && cp -a "wanted/$rank" "job/${1:rank:1}/$(file $rank)"
  done
}

# start MAKER NODES [OPTION...]: a protected job, kept in `protected`. MAKER takes a path and a rank.
start() {
  local rank
  discard job wanted protected && mkdir wanted
  for ((rank = 0; rank < ${#2}; ++rank)); do "$1" "wanted/$rank" $rank; done
  place "$2" && on "$2" tool protect "${@:3}" >/dev/null 2>&1 && cp -a job protected
}
make_file() { head -c $((1500000 + $2)) /dev/urandom >"$1" && chmod 640 "$1"; }

described() { stat -c %a "$1" && if [[ -d $1 ]]; then listing "$1"; else cksum <"$1"; fi; }
# has_own NODES: each rank has its own checkpoint, and all are protected.
has_own() {
  local rank
  for ((rank = 0; rank < ${#1}; ++rank)); do
    diff <(described "wanted/$rank") <(described "job/${1:rank:1}/$(file $rank)") || return
  done
  on "$1" prints intact tool verify
}
# has_only_own NODES: and nothing else is left.
has_only_own() {
  has_own "$1" && find job -name 'state*' && [[ $(find job -name 'state*' | wc -l) == $((2 * ${#1})) ]]
}
# restores_on NODES
restores_on() { on "$1" tool restore && has_only_own "$1"; }
