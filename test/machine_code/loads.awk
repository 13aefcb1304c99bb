# Follows each kernel's loads from their issue to the wait that ends them, for either vendor.
#
# The input has a line "kernel NAME", and then one for each instruction:
#   ADDRESS ROLE COUNTER WAITS TARGET
# ROLE is load (of the width in question), permute, jump (which never goes on to the next instruction) or other.
# COUNTER is the one that tracks a load until it is done. WAITS is a list such as 0:2,3:0, of
# counters and how many loads may stay on each. TARGET is a branch's. What does not apply is "-".

# Carries the counts to instruction i. Where paths meet, the one that skipped no load counts.
function flow_to(i, c) {
  for (c = 0; c < kCounters; ++c) {
    if (counts[c] > before[i, c] && counts[c] <= kMaxLoads) changed = before[i, c] = counts[c]
  }
}

function step(i, c, n, list, wait) {
  for (c = 0; c < kCounters; ++c) counts[c] = before[i, c] + 0
  for (n = waits[i] == "-" ? 0 : split(waits[i], list, ","); n > 0; --n) {
    split(list[n], wait, ":")
    if (counts[wait[1]] > wait[2]) counts[wait[1]] = wait[2] + 0
  }
  if (roles[i] == "load") ++counts[counters[i]]
  in_flight[i] = 0
  for (c = 0; c < kCounters; ++c) in_flight[i] += counts[c]
  if (roles[i] != "jump") flow_to(i + 1)
  if (targets[i] in position) flow_to(position[targets[i]])
}

function count(role, first, last, n) {
  for (n = 0; first <= last; ++first) n += roles[first] == role
  return n
}

# A flight is a place in the code at which the most loads are in flight.
function report_loads(i, most, run, longest, flights) {
  for (i = 1; i <= size; ++i) {
    if (in_flight[i] > most) most = in_flight[i]
    if (waits[i] != "-") run = 0
    if (roles[i] == "load" && ++run > longest) longest = run
  }
  for (i = 1; i <= size; ++i) flights += roles[i] == "load" && in_flight[i] == most
  print kernel, "loads_at_once", most + 0
  print kernel, "flights", flights + 0
  print kernel, "loads_in_a_row", longest
}

# The permutes that run while a load is in flight, and the median of how many are.
function report_overlap(i, overlapped, with_loads, loads, seen) {
  for (i = 1; i <= size; ++i) {
    if (roles[i] == "permute" && in_flight[i] > 0) {
      ++overlapped
      ++with_loads[in_flight[i]]
    }
  }
  for (loads = 0; 2 * seen < overlapped;) seen += with_loads[++loads]
  print kernel, "overlapped_permutes", overlapped + 0
  print kernel, "loads_during_permutes", loads
}

# Of the loops that hold no other, the one with the most permutes.
function report_inner_loop(i, start, previous_end, most, instructions) {
  for (i = 1; i <= size; ++i) {
    if (!(targets[i] in position) || (start = position[targets[i]]) >= i) continue
    if (start > previous_end && count("permute", start, i) > most) {
      most = count("permute", start, i)
      instructions = i - start + 1
    }
    previous_end = i
  }
  print kernel, "loop_permutes", most + 0
  print kernel, "loop_instructions", instructions + 0
}

function report(i) {
  if (count("load", 1, size) == 0) return
  split("", before)
  for (changed = 1; changed;) {
    changed = 0
    for (i = 1; i <= size; ++i) step(i)
  }
  report_loads()
  report_overlap()
  report_inner_loop()
}

BEGIN {
  OFS = "\t"
  kCounters = 6
  kMaxLoads = 64
}

$1 == "kernel" {
  report()
  kernel = $2
  size = 0
  split("", position)
  next
}

{
  position[$1] = ++size
  roles[size] = $2
  counters[size] = $3
  waits[size] = $4
  targets[size] = $5
}

END { report() }
