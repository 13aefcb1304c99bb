# shellcheck shell=bash
# Questions about a module's machine code. Each vendor's test writes the file `facts`, whose lines
# are KERNEL, FACT and NUMBER between tabs. A fact is an opcode with its count, or a resource.
# shellcheck source=test/scripts/tap.sh
. "$SHEAF_SOURCE_DIR/test/scripts/tap.sh"

need_tools() {
  local tool
  for tool in "$@"; do
    command -v "$tool" >/dev/null || skip_unless_required "$tool was not found"
  done
}

readable_names() { c++filt | sed -E 's/sheaf::(gpu::|kernel::)?(with_[a-z]+::)?//g; s/\(anonymous namespace\):://g; s/^void //'; }

# kernels NAME-PATTERN [FACT-PATTERN [LEAST]]: those with such a fact, whose number is at least LEAST.
kernels() {
  NAME=$1 FACT="^(${2:-.*})\$" awk -F '\t' -v least="${3:-1}" \
    '$1 ~ ENVIRON["NAME"] && $2 ~ ENVIRON["FACT"] && $3 >= least && !seen[$1]++ { print $1 }' facts
}

# share_has PERCENT NAME-PATTERN FACT-PATTERN [LEAST]
share_has() {
  local all having
  all=$(kernels "$2" | wc -l)
  having=$(kernels "${@:2}" | wc -l)
  echo "$having of $all kernels have $3"
  ((all > 0 && 100 * having >= $1 * all))
}

all_have() { share_has 100 "$@"; }

# at_most_have COUNT NAME-PATTERN FACT-PATTERN [LEAST]
at_most_have() {
  kernels "${@:2}" | head
  (($(kernels "$2" | wc -l) > 0 && $(kernels "${@:2}" | wc -l) <= $1))
}

none_has() { at_most_have 0 "$@"; }

# A float sum holds a division, whose correctly rounded sequence is made of fused operations.
export without_division='^(reduce_kernel|fold_record)<.*(Prod|Min|Max)>'
