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

# add_bytes_in_flight REGISTERS-FACT SHARED-FACT REGISTER-FILE SHARED-MEMORY SHARED-OVERHEAD
# Adds the facts that start with KiB: what all the threads that fit a multiprocessor
# have in flight. Both vendors give a thread registers by eights, and hold at most 2,048 threads.
# Outside the fused sum, two shifted loads count as one, since the second is also the next thread's first.
add_bytes_in_flight() {
  awk -F '\t' -v OFS='\t' -v registers="$1" -v shared="$2" -v file="$3" -v memory="$4" -v overhead="$5" \
    -v reduce="$(block_threads Reduce)" -v coding="$(block_threads Coding)" -v sum="$(block_threads Sum)" \
    -v total="$(block_threads Total)" '
    function least(a, b) { return a < b ? a : b }
    { fact[$1, $2] = $3 }
    $2 == "loads_at_once" && $1 ~ /^(reduce|sum|total|coding)_kernel/ { kernels[$1] }
    END {
      for (k in kernels) {
        block = k ~ /^coding/ ? coding : k ~ /^sum/ ? sum : k ~ /^total/ ? total : reduce
        threads = least(2048, file / (8 * int((fact[k, registers] + 7) / 8)))
        blocks = int(least(threads / block, memory / (fact[k, shared] + overhead)))
        KiB = blocks * block * (k ~ /Shifted/ && k !~ /^sum/ ? 8 : 16) / 1024
        print k, "KiB_of_64_bit_loads", KiB / 2 * fact[k, "64_bit_loads_at_once"]
        print k, "KiB_of_32_bit_loads", KiB / 4 * fact[k, "32_bit_loads_at_once"]
        print k, "KiB_at_once", KiB * fact[k, "loads_at_once"]
        print k, "KiB_during_permutes", KiB * fact[k, "loads_during_permutes"]
      }
    }' facts >in_flight
  cat in_flight >>facts
  awk -F '\t' '$2 == "KiB_at_once" && $1 ~ /^reduce.*(Strided|ByValue)/ { print "reductions", $3 }
    $2 ~ /^KiB_(at_once|of)/ && $1 ~ /^sum/ { print ($1 ~ /Shifted/ ? "unaligned_sums" : "sums"), $3 }
    $2 == "KiB_at_once" && $1 ~ /^total/ { print "totals", $3 }
    $2 == "KiB_during_permutes" && $1 ~ /^coding_kernel<4/ { print "coding", $3 }' in_flight |
    sort -k 2n | awk '!seen[$1]++ { print "# the least in flight for " $1 ": " $2 " KiB" }'
}

block_threads() { sed -n "s/^using $1Shape = Shape<\([0-9]*\),.*/\1/p" "$SHEAF_SOURCE_DIR/include/sheaf/kernel/tuning.h"; }

# follow_loads LISTING VENDOR-PROGRAM...: prints the facts of loads.awk, for loads of 128 bits. For the
# fused sum, it prints them again for 64 and 32 bits, with that in their names.
follow_loads() {
  local here=$SHEAF_SOURCE_DIR/test/machine_code programs=("${@:2}") bits
  programs=("${programs[@]/#/-f$here/}")
  awk -v bits=128 "${programs[@]}" "$1" | awk -f "$here/loads.awk"
  awk '/Function : |>:$/ { is_sum = /sum_kernel/ } is_sum' "$1" >sums
  for bits in 64 32; do
    awk -v bits=$bits "${programs[@]}" sums | awk -f "$here/loads.awk" | sed "s/\t/\t${bits}_bit_/"
  done
}

# A thread's loads are the same for one source or two as for four: the simulator's tests show that.
check_bytes_in_flight() {
  check "every reduction by value has 64 KiB in flight on a multiprocessor" \
    all_have '^reduce_kernel<.*(Strided|ListedByValue)' KiB_at_once 64
  check "and one with a long list has 32" all_have ^reduce_kernel KiB_at_once 32
  check "every fused sum has 64 KiB in flight" all_have ^sum_kernel KiB_at_once 64
  check "for both of the wide formats" all_have ^sum_kernel flights 2
  check "for those of 8 bits" all_have ^sum_kernel KiB_of_64_bit_loads 64
  check "and for fp4" all_have ^sum_kernel KiB_of_32_bit_loads 64
  check "every total has 48 KiB in flight" all_have ^total_kernel KiB_at_once 48
  check "coding four rows has 48 KiB in flight while it multiplies" \
    all_have '^coding_kernel<4' KiB_during_permutes 48
  check "and that holds for the look-ups of six inputs" all_have '^coding_kernel<4' overlapped_permutes $((6 * 48))
}
