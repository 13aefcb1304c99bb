# shellcheck shell=bash
# What scripts/quickstart, scripts/check and CI share: options, packages and the build.
set -eu -o pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache_dir=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/sheaf
build_dir=
may_install=yes
configure_options=()
jobs=$(nproc)

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# read_options SUMMARY ARGUMENT...
read_options() {
  local summary=$1 argument
  shift
  for argument in "$@"; do
    case $argument in
      --no-install) may_install= ;;
      --build-dir=?*) build_dir=$(readlink -m "${argument#*=}") ;;
      --with* | --enable-* | --disable-* | --*=* | [A-Z]*=*) configure_options+=("$argument") ;;
      -h | --help)
        cat <<EOF
usage: scripts/${0##*/} [--no-install] [--build-dir=DIR] [CONFIGURE-OPTION...]
$summary
  --no-install     name the packages that are missing, and install none
  --build-dir=DIR  build there, and not in build/default
Options such as --without-cuda go to configure.
EOF
        exit 0
        ;;
      *) die "unknown option '$argument'; see --help" ;;
    esac
  done
}

has_program() { command -v "$1" >/dev/null; }

# Whether what a Debian package provides is here, however it was installed.
is_present() {
  case $1 in
    libtool) has_program libtoolize ;;
    libhwy-dev) pkg-config --exists libhwy ;;
    libxxhash-dev) pkg-config --exists libxxhash ;;
    libgtest-dev) pkg-config --exists gtest ;;
    libmpfr-dev) pkg-config --exists mpfr ;;
    libbenchmark-dev) pkg-config --exists benchmark ;;
    *) has_program "$1" || [[ $(dpkg-query -W -f '${Status}' "$1") == *'ok installed' ]] ;;
  esac 2>/dev/null
}

need_packages() {
  local package missing=() as_root=()
  for package in "$@"; do is_present "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  echo "Missing packages: ${missing[*]}"
  local advice="apt-get install ${missing[*]}"
  [[ -n $may_install ]] || die "--no-install was given; as root, run: $advice"
  has_program apt-get || die "there is no apt-get; install this system's equivalents"
  if ((EUID != 0)); then
    has_program sudo || die "there is no sudo; as root, run: $advice"
    as_root=(sudo)
  fi
  echo "Installing them."
  # One unreachable source fails the update, though the others may serve.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    die "the packages could not be installed"
}

need_build_packages() {
  need_packages g++ make autoconf automake libtool pkg-config libhwy-dev libbenchmark-dev \
    libgtest-dev libmpfr-dev libxxhash-dev
}

# conda_prefix NAME PACKAGE...: makes $cache_dir/NAME from conda-forge, once. Fails if it cannot.
conda_prefix() {
  local prefix=$cache_dir/$1
  shift
  [[ ! -e $prefix/.complete ]] || return 0
  echo "Missing conda-forge packages: $*"
  [[ -n $may_install ]] && has_program micromamba || return 1
  echo "Installing them in $prefix."
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge "$@" && touch "$prefix/.complete"
}

# Makes python/environment.yml's environment, once for each version of that file, as $python_prefix.
need_python_environment() {
  local file=$source_dir/python/environment.yml name
  name=python-$(cksum <"$file" | cut -d ' ' -f 1)
  # shellcheck disable=SC2034  # for the scripts that source this
  python_prefix=$cache_dir/$name
  CONDA_OVERRIDE_CUDA='' conda_prefix "$name" --file "$file" || die "the Python environment needs micromamba"
}

# Runs a command with its output in a log, which is shown if it fails.
logged() {
  local log=$1
  shift
  "$@" >"$log" 2>&1 && return
  tail -n 30 "$log" >&2
  die "$1 failed; all of its output is in $log"
}

# show_progress TOTAL: reads make's output, and prints a line every 10 seconds, even during a long file.
show_progress() {
  local compiles='^  (CC|CXX|NVCC|HIPCC|SIM) ' line file count=0 told_at=-10
  # A status above 128 is the timeout.
  while IFS= read -r -t 5 line || (($? > 128)); do
    if [[ $line =~ $compiles ]]; then count=$((count + 1)) file=${line##* }; fi
    ((count > 0 && count <= $1 && SECONDS >= told_at + 10)) || continue
    told_at=$SECONDS
    echo "  [$count/$1] $file"
  done
}

# make_with_progress LOG [ARGUMENT...]: like `logged LOG make`, but it says how far it has come.
make_with_progress() {
  local log=$1 total
  shift
  total=$(make -n "$@" 2>/dev/null | grep -cE -- ' -c .*\.(c|cc|cu)\b' || true)
  make -j"$jobs" "$@" 2>&1 | tee "$log" | show_progress "$total" && return
  tail -n 30 "$log" >&2
  die "make failed; all of its output is in $build_dir/$log"
}

choose_build_dir() {
  # Autotools allows no other build of a tree that is configured in place.
  if [[ -e $source_dir/config.status ]]; then
    [[ -z $build_dir ]] || die "$source_dir is configured in place; run 'make distclean' there"
    build_dir=$source_dir
  fi
  # Nor does libtool take every character in a path, so such a checkout is reached by a link.
  local unsafe='[^[:alnum:]/._+@,=-]'
  if [[ $source_dir =~ $unsafe && $build_dir != "$source_dir" ]]; then
    local home
    home=$cache_dir/checkout-$(cksum <<<"$source_dir" | tr ' ' -)
    mkdir -p "$home"
    ln -sfn "$source_dir" "$home/source"
    source_dir=$home/source
    build_dir=${build_dir:-$home/build}
  fi
  build_dir=${build_dir:-$source_dir/build/default}
  [[ ! $build_dir =~ $unsafe ]] || die "libtool cannot build in '$build_dir'; give --build-dir=DIR"
}

# configure_and_build [DEFAULT-OPTION...]: leaves the build directory as the working one.
configure_and_build() {
  choose_build_dir
  mkdir -p "$build_dir"
  cd "$build_dir"
  echo "Configuring in $build_dir"
  logged autoreconf.log autoreconf -i "$source_dir"
  # A tree that its user configured in place keeps that configuration.
  if [[ $build_dir != "$source_dir" ]] || ((${#configure_options[@]} > 0)); then
    logged configure.log "$source_dir/configure" --enable-option-checking=fatal \
      "$@" "${configure_options[@]}"
    sed -n '/ will build:$/,$p' configure.log
  fi
  echo "Building."
  make_with_progress make.log
}
