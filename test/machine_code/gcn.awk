# Follows gcn_branches.awk, and turns a listing for gfx9 into the input of loads.awk, for the loads of
# `bits` bits. Loads of vector memory share one counter, and finish in order. Counter 1 stands for all others.

BEGIN { load = "global_load_dword" (bits == 32 ? "" : "x" bits / 32) }

$2 ~ /^<_Z.*>:$/ { print "kernel", substr($2, 2, length($2) - 3) }

/^\t/ {
  role = is_jump ? "jump" : $1 == load ? "load" : $1 ~ /^v_perm_b32/ ? "permute" : "other"
  waits = "-"
  if ($1 == "s_waitcnt") waits = match($0, /vmcnt\([0-9]+/) ? "0:" substr($0, RSTART + 6, RLENGTH - 6) : "1:0"
  print address, role, 0, waits, target
}
