# Turns cuobjdump's listing into the input of loads.awk, for the loads of `bits` bits.
#
# A load names one of six scoreboards, and an instruction waits until those in its mask are clear,
# so a wait for one load is a wait for all that share its scoreboard. The listing has these only in
# the upper word of the encoding: bits 46 to 48 are the scoreboard, and bits 52 to 57 the mask.

function hex(text, value, i) {
  for (i = 1; i <= length(text); ++i) value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
  return value + 0
}

BEGIN { load = bits == 32 ? "^LDG\\.E(\\.CONSTANT)?$" : "^LDG.*\\." bits }

$1 == "Function" && $2 == ":" { print "kernel", $3 }

$1 ~ /^\/\*[0-9a-f]+\*\/$/ {
  address = hex(substr($1, 3, length($1) - 4))
  opcode = $2 ~ /^@/ ? $3 : $2
  # A permute with a constant selector looks nothing up. CUDA 12.0 uses one to insert a byte.
  is_lookup = opcode == "PRMT" && $0 !~ /PRMT [^,]*, [^,]*, 0x/
  role = opcode ~ load ? "load" : is_lookup ? "permute" : "other"
  if ($0 ~ /\*\/ +(BRA 0x|EXIT|RET)/) role = "jump"
  target = "-"
  if (opcode ~ /^BRA/ && match($0, /0x[0-9a-f]+ ?;/)) {
    target = substr($0, RSTART + 2, RLENGTH - 3)
    sub(/ /, "", target)
    target = hex(target)
  }
}

$1 == "/*" && $2 ~ /^0x/ {
  control = hex(substr($2, 3, 5))  # bits 44 to 63
  scoreboard = int(control / 4) % 8
  waits = ""
  for (bit = 0; bit < 6; ++bit) if (int(control / 2 ^ (8 + bit)) % 2) waits = waits "," bit ":0"
  print address, role, scoreboard < 6 ? scoreboard : "-", waits == "" ? "-" : substr(waits, 2), target
}
