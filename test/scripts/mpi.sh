# shellcheck shell=bash
# For the scripts that start jobs of several processes.
# shellcheck source=test/scripts/tap.sh
. "$SHEAF_SOURCE_DIR/test/scripts/tap.sh"

export TMPDIR=$scratch
on_loopback=$SHEAF_SOURCE_DIR/test/scripts/on_loopback
"$on_loopback" true 2>/dev/null ||
  skip_unless_required "jobs run only in a network namespace, and unshare or ip cannot make one"

need_open_mpi() {
  [[ -n $SHEAF_MPIRUN ]] || skip_all "configure found no MPI"
  [[ $("$SHEAF_MPIRUN" --version 2>&1) == *Open* ]] || skip_all "the jobs are written for Open MPI"
}

# job RANKS COMMAND...
job() {
  timeout -k 5 "${SHEAF_TEST_JOB_SECONDS:-200}" "$on_loopback" \
    "$SHEAF_MPIRUN" --oversubscribe --bind-to none -np "$@" </dev/null
}
