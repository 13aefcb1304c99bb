# Reads llvm-objdump's listing for an AMD GPU. For the program that follows this one, it sets each
# instruction's `address`, its `target` or "-", and `is_jump` if it never goes on to the next.

/^\t/ {
  here = $0
  sub(/.*\/\/ /, "", here)
  address = 0
  for (i = 1; i < index(here, ":"); ++i) address = 16 * address + index("0123456789ABCDEF", substr(here, i, 1)) - 1
  # The operand counts words from the next instruction, as 16 bits with no sign.
  target = $1 ~ /^s_c?branch/ ? address + 4 + 4 * ($2 < 32768 ? $2 : $2 - 65536) : "-"
  is_jump = $1 ~ /^s_(branch|endpgm|setpc)/
}
