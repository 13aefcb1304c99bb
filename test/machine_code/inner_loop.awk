# Reads cuobjdump's SASS, and prints facts about each kernel's inner loop: of the loops that hold no
# other, the one with the most byte permutes.
function hex(text, value, i) {
  for (i = 1; i <= length(text); ++i) value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
  return value
}

function report() {
  if (most > 0) {
    print kernel, "loop_permutes", most
    print kernel, "loop_instructions", size
  }
}

BEGIN { OFS = "\t" }

$1 == "Function" {
  report()
  kernel = $NF
  most = total = 0
  last_loop_end = -1
}

$1 ~ /^\/\*[0-9a-f]+\*\/$/ {
  here = hex(substr($1, 3, length($1) - 4)) / 16
  before[here] = total
  if (/ PRMT /) ++total
  if (/ BRA/ && match($0, /0x[0-9a-f]+ ?;/)) {
    target = substr($0, RSTART + 2, RLENGTH - 3)
    sub(/ /, "", target)
    start = hex(target) / 16
    if (start >= here) next
    if (start > last_loop_end && total - before[start] > most) {
      most = total - before[start]
      size = here - start + 1
    }
    last_loop_end = here
  }
}

END { report() }
