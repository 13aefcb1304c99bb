# shellcheck shell=bash
# Real jobs on one MPI. The caller defines `wrapper`, which gives the path of one of that MPI's programs.
# shellcheck disable=SC2016
# shellcheck source=test/scripts/mpi.sh
. "$SHEAF_SOURCE_DIR/test/scripts/mpi.sh"

sources=$SHEAF_SOURCE_DIR/test/collectives
run=$SHEAF_RUN
export OMPI_CC=$CC OMPI_CXX=$CXX OMPI_FC=gfortran MPICH_CC=$CC MPICH_CXX=$CXX MPICH_FC=gfortran HOME=$scratch

need_route() {
  [[ -e $SHEAF_STAGE/lib/sheaf/collectives/route_$1.so ]] || skip_unless_required "configure found no headers of $1"
}

use_open_mpi() {
  need_route open_mpi
  SHEAF_MPIRUN=$(wrapper mpirun)
  apart=(OMPI_MCA_pml=ob1 'OMPI_MCA_btl=self,tcp' OMPI_MCA_btl_tcp_if_include=lo)
}

use_mpich() {
  need_route mpich
  # shellcheck disable=SC2317  # it replaces the one for Open MPI
  job() { timeout -k 5 "${SHEAF_TEST_JOB_SECONDS:-200}" "$on_loopback" "$(wrapper mpiexec)" -launcher fork -iface lo -np "$@" </dev/null; }
  apart=(MPIR_CVAR_NOLOCAL=1 'UCX_TLS=self,tcp' UCX_NET_DEVICES=lo)
}

# gives COUNT PATTERN [COUNT PATTERN]... -- RANKS COMMAND...: so many lines of the job's output match each.
gives() {
  local wanted=() output
  while [[ $1 != -- ]]; do wanted+=("$1") && shift; done
  output=$(job "${@:2}" 2>&1) || { echo "$output" && return 1; }
  echo "$output"
  set -- "${wanted[@]}"
  while (($#)); do
    [[ $(grep -cE "$2" <<<"$output") == "$1" ]] || return
    shift 2
  done
}

served() { echo "MPI collectives: Sheaf ran $1 tasks of [0-9]+ bytes, and passed $2 "; }
all_served=$(served '[1-9][0-9]*' 0)

# situation RANKS NAME...
situation() { gives "$1" '^right' "$1" "$(served '[1-9][0-9]*' '[0-9]+')" -- "$1" "$run" --report ./situations "${@:2}"; }

check_results() {
  local ranks binding
  check "a program of the pairs builds" "$(wrapper mpicxx)" -std=c++17 -O1 -DOMPI_SKIP_MPICXX -ffp-contract=off \
    "$sources/pairs.cc" -o pairs
  for ranks in 2 5; do
    check "on $ranks ranks, every result is in rank order" gives $ranks '^600 calls, and 0 wrong' $ranks "$all_served" -- \
      $ranks "$run" --report ./pairs
  done
  check "and has the same bits beyond the limit of groups" gives 2 '^600 calls, and 0 wrong' 2 "$all_served" -- \
    2 "$run" --report ./pairs 40
  for binding in ${bindings:-1 2 3}; do
    check "Fortran's binding $binding builds" "$(wrapper mpifort)" -w -fallow-argument-mismatch -DBINDING="$binding" \
      "$sources/in_place.F90" -o fortran
    check "and works in place" gives 2 '^right' 2 "$(served 3 0)" -- 2 "$run" --report ./fortran
  done
}

two_jobs() {
  ADDEND=100 situation 2 sums &
  situation 2 sums && wait $!
}

# Ranks 2 and 3 each get processes of their own, as on another machine.
on_machines() {
  local near=(env "${apart[@]}" "$run" --report ./situations machines)
  gives 4 '^right' 2 "$(served 1 2)" 2 "collectives: Sheaf ran nothing, and passed 3 " -- 2 "${near[@]}" : \
    -np 2 unshare --pid --fork --mount-proc "${near[@]}"
}


check_situations() {
  check "a program of situations builds" "$(wrapper mpicc)" -pthread "$sources/situations.c" -o situations
  check "sizes, calls in flight, progress, splits, callbacks, layouts and fork" \
    situation 3 sizes in_flight progress splits callbacks layouts child
  check "threads" situation 2 threads
  check "2,000 duplicates" situation 2 duplicates
  check "two jobs at once" two_jobs
  check "errors go to the handler, and the cause is printed" gives 2 '^right' 2 'the ranks differ: .*count' -- \
    2 "$run" ./situations errors
  check "six ranks on one core" gives 6 '^right' -- 6 taskset -c "$(taskset -pc $$ | grep -oE '[0-9]+$')" "$run" ./situations sums
  check "--no-groups leaves all to the MPI" gives 2 '^right' 0 'MPI collectives' -- 2 "$run" --report --no-groups ./situations sums
  if ((${#apart[@]})) && unshare --pid --fork --mount-proc true 2>/dev/null; then
    check "ranks that are apart use the MPI" on_machines
  fi

  "$(wrapper mpicc)" -shared -fPIC "$sources/profiler.c" -o libprofiler.so
  check "a profiler that is loaded first sees every call" gives 2 '^it saw 1000$' 2 "$(served 1000 0)" -- \
    2 env LD_PRELOAD="$PWD/libprofiler.so" "$run" --report ./situations sums
  "$(wrapper mpicc)" -pthread "$sources/situations.c" -o profiled -L. -lprofiler -Wl,-rpath,"$PWD"
  check "and so does one that is linked" gives 2 '^it saw 1000$' 2 "$(served 1000 0)" -- 2 "$run" --report ./profiled sums
  "$(wrapper mpicc)" -shared -fPIC -DAS_GPU_MPI "$sources/profiler.c" -o libcuda.so.1 -Wl,-soname,libcuda.so.1
  "$(wrapper mpicc)" -pthread "$sources/situations.c" -o with_gpu ./libcuda.so.1 -Wl,-rpath,"$PWD"
  check "one rank's GPU buffer sends that call to the MPI" gives 2 '^right' 2 '^it saw 1$' 2 "$(served 2 1)" -- \
    2 "$run" --report ./with_gpu gpu
}

# Where the MPI can start and stop its sessions more than once.
check_sessions() {
  check "sessions alone" gives 2 '^right' -- 2 "$run" ./situations session session
  check "a session beside the world" gives 2 '^right' 2 "$(served 1002 0)" -- 2 "$run" --report ./situations sums session session
}
