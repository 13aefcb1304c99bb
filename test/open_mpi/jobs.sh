# shellcheck shell=bash
# Real jobs on one Open MPI, with and without sheaf_run. The caller defines `wrapper`, which gives the
# path of one of that Open MPI's programs.
# shellcheck disable=SC2016
# shellcheck source=test/scripts/mpi.sh
. "$SHEAF_SOURCE_DIR/test/scripts/mpi.sh"

sources=$SHEAF_SOURCE_DIR/test/open_mpi
run=$SHEAF_RUN
export OMPI_CC=$CC OMPI_CXX=$CXX OMPI_FC=gfortran HOME=$scratch
ran='Open MPI op: Sheaf ran [1-9][0-9]* tasks of [1-9][0-9]* bytes'

# has FILE PATTERN [COUNT]: so many lines match, or by default any.
has() {
  cat "$1"
  # shellcheck disable=SC2053  # without a count, any but 0 will do
  [[ $(grep -cE "$2" "$1") == ${3:-[1-9]*} ]]
}

check_collectives() {
  local ranks
  check "a program of every collective builds" "$(wrapper mpicc)" -O1 "$sources/collectives.c" -o collectives
  for ranks in 2 4; do
    job $ranks ./collectives >plain.$ranks 2>&1
    check "it finishes on $ranks ranks" has plain.$ranks '^the end$'
    job $ranks "$run" --report -- ./collectives >served 2>report
    check "and does just the same under sheaf_run" diff plain.$ranks served
    check "where Sheaf ran on each rank" has report "$ran" $ranks
    check "and served whole collectives" has report "${ran/Open MPI op/MPI collectives}" $ranks
  done
}

check_operators() {
  check "a program of every type and operator builds" "$(wrapper mpicxx)" -std=c++17 -DOMPI_SKIP_MPICXX \
    -ffp-contract=off "$sources/operators.cc" -o operators
  job 1 "$run" --report -- ./operators >output 2>&1
  check "every pair is right under sheaf_run" has output '^[3-9][0-9][0-9] pairs are right, and 0 wrong'
  check "and the report has tasks and bytes" has output "$ran"
  check "and nothing about GPUs" prints_nothing grep -iE 'cuda|rocm' output
  job 1 --mca op ^sheaf "$run" --report -- ./operators >output 2>&1
  check "the user can turn it off, and then a maximum is wrong" has output 'MPI_MAX of MPI_REAL is wrong'
  check "and the report says that Sheaf ran nothing" has output '^sheaf: rank 0: .*Sheaf ran nothing' 1

  check "a Fortran program builds" "$(wrapper mpifort)" -w -fallow-argument-mismatch -ffree-line-length-none \
    "$sources/operators.F90" -o fortran
  job 3 "$run" --report -- ./fortran >output 2>&1
  check "its pairs are right in a group" has output '^58 pairs are right, and 0 wrong|collectives: Sheaf ran 58 tasks' 6
  job 3 "$run" --report --no-groups -- ./fortran >output 2>&1
  check "and in steps" has output '^58 pairs are right, and 0 wrong' 3
  check "and were Sheaf's" has output "$ran" 3
}

# Python loads MPI privately, and tells the result of a sum that Open MPI's vector code saturates.
check_python() {
  local library
  library=$(ldd collectives | awk '$1 == "libmpi.so.40" { print $3 }')
  job 1 "$run" --report -- python3 -c '
import ctypes, sys
mpi = ctypes.CDLL(sys.argv[1])
def handle(name): return ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_" + name))
a, b = (ctypes.c_uint8 * 99)(*[200] * 99), (ctypes.c_uint8 * 99)(*[100] * 99)
mpi.MPI_Init(None, None)
mpi.MPI_Reduce_local(a, b, 99, handle("uint8_t"), handle("op_sum"))
print(set(b))
for _ in range(3): mpi.MPI_Reduce_local(a, b, 1, handle("2int"), handle("op_maxloc")) or mpi.MPI_Reduce_local(a, b, 99, handle("uint8_t"), handle("op_bxor"))
mpi.MPI_Finalize()' "$library" >output 2>&1
  check "under Python, 200 + 100 is 44 at every position" has output '^\{44\}$'
  check "and the report has that one task, and its share" has output \
    'Open MPI op: Sheaf ran 1 tasks of 99 bytes, and passed 6 to Open MPI, so it served 14.2% of the calls'
}

# children OPTION...: a rank's child has the signals and the libraries that it would have without us.
children() {
  "$(wrapper mpicc)" -x c - -o parent <<'END' || return
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  const char* look = "echo \"[$LD_PRELOAD]\"; grep -c libuc /proc/$$/maps; grep ^Sig[CI] /proc/$$/status";
  int first = system(look);
  MPI_Init(&argc, &argv);
  printf("%d %d %d\n", first, system(look), system("kill -HUP $$; echo survived"));
  return MPI_Finalize();
}
END
  printf '#!/bin/sh\nexec ./parent\n' >script && chmod +x script
  job 1 ./parent >alone 2>&1 && ! grep survived alone &&
    diff alone <(job 1 "$run" "$@" -- ./parent 2>&1) && diff alone <(job 1 "$run" "$@" -- ./script 2>&1)
}

# Stands in for one of Open MPI's symbols, as another build would have it.
steps_aside() {
  $CC -shared -fPIC -x c - -o other.so <<<"$1" &&
    job 2 -x LD_PRELOAD="$PWD/other.so" "$run" -- ./collectives >served 2>report
  diff plain.2 served && has report "left to Open MPI's own operators: .*$2" 2
}

check_open_mpi() {
  SHEAF_MPIRUN=$(wrapper mpirun)
  command -v gfortran python3 >/dev/null || skip_unless_required "gfortran or python3 was not found"
  check_collectives
  check_operators
  check_python
  check "children behave as without us" children
  check "another release is left alone, and each rank says so once" steps_aside '#include <string.h>
    int PMPI_Get_library_version(char* text, int* n) { strcpy(text, "Open MPI v6.0.0, and so on"); return 0; }' \
    'this is Open MPI v6.0.0, and Sheaf knows 4.1 and 5.0'
}
