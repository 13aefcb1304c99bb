# Turns llvm-objdump's listing for gfx9 into the input of loads.awk. Loads of vector memory share
# one counter, and finish in order. Counter 1 stands for all others.

$2 ~ /^<_Z.*>:$/ { print "kernel", substr($2, 2, length($2) - 3) }

/^\t/ {
  here = $0
  sub(/.*\/\/ /, "", here)
  address = 0
  for (i = 1; i < index(here, ":"); ++i) address = 16 * address + index("0123456789ABCDEF", substr(here, i, 1)) - 1
  role = $1 == "global_load_dwordx4" ? "load" : $1 ~ /^v_perm_b32/ ? "permute" : "other"
  if ($1 ~ /^s_(branch|endpgm|setpc)/) role = "jump"
  waits = "-"
  if ($1 == "s_waitcnt") waits = match($0, /vmcnt\([0-9]+/) ? "0:" substr($0, RSTART + 6, RLENGTH - 6) : "1:0"
  # The operand counts words from the next instruction, as 16 bits with no sign.
  target = $1 ~ /^s_c?branch/ ? address + 4 + 4 * ($2 < 32768 ? $2 : $2 - 65536) : "-"
  print address, role, 0, waits, target
}
