# shellcheck shell=bash
# Installs the build under $root, which is not where it was configured to go, for pkg-config to find.
# shellcheck source=test/scripts/tap.sh
. "$SHEAF_SOURCE_DIR/test/scripts/tap.sh"

unset MAKEFLAGS
root=$scratch/root
# Libtool relinks in the build directory, so two installs must not overlap.
check "make install" flock "$SHEAF_BUILD_DIR/Makefile" make -C "$SHEAF_BUILD_DIR" install DESTDIR="$root"

libdir=$(dirname "$(find "$root" -name libsheaf.so)")
PKG_CONFIG_PATH=$(dirname "$(find "$root" -name sheaf.pc)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=$libdir
