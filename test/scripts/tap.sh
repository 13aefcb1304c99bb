# shellcheck shell=bash
# What the test scripts share: checks that report in the Test Anything Protocol, and a scratch
# folder as the working directory. A script ends with `finish`.
set -u -o pipefail

checks=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# check NAME COMMAND...
check() {
  local name=$1 output
  shift
  checks=$((checks + 1))
  if output=$("$@" 2>&1); then
    echo "ok $checks $name"
  else
    echo "not ok $checks $name"
    echo "# ${output//$'\n'/$'\n'# }"
  fi
}

finish() { echo "1..$checks"; }

skip_all() {
  echo "1..0 # SKIP $1"
  exit 0
}

# For something that CI installs. With SHEAF_TEST_REQUIRE_TOOLS set, its absence is a failure.
skip_unless_required() {
  [[ -n ${SHEAF_TEST_REQUIRE_TOOLS:-} ]] || skip_all "$1"
  echo "Bail out! $1"
  exit 1
}

# exits STATUS WORDS COMMAND...: the command ends with that status, having printed those words.
exits() {
  local wanted=$1 words=$2 output status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  echo "wanted status $wanted and '$words'; got $status and: $output"
  [[ $status == "$wanted" && $output == *"$words"* ]]
}

prints() { exits 0 "$@"; }

# prints_nothing COMMAND...: for a search, whose status only says whether it found something.
prints_nothing() {
  local output
  output=$("$@" 2>&1)
  echo "$output"
  [[ -z $output ]]
}
