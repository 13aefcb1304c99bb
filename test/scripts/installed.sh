# shellcheck shell=bash
# Copies the staged install to $root, which is not where it was configured to go, for pkg-config to find.
# shellcheck source=test/scripts/tap.sh
. "$SHEAF_SOURCE_DIR/test/scripts/tap.sh"

unset MAKEFLAGS
root=$scratch/root
cp -a "$SHEAF_STAGE/root" "$root"

libdir=$(dirname "$(find "$root" -name libsheaf.so)")
PKG_CONFIG_PATH=$(dirname "$(find "$root" -name sheaf.pc)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=$libdir
