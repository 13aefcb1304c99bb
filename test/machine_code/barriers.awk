# Follows gcn_branches.awk, and finds the barriers that a wave may reach with some lanes masked off.
# A wave passes a barrier as a whole, so those lanes are not waited for, and may never run again.
#
# It walks every path of a function, with whether `exec` is partial and which registers can restore it.
# The facts are `barriers`, and `partial_barriers` for those not shown to have every lane.

function has(set, name) { return index(set, " " name " ") != 0 }

function without(set, name, at) {
  at = index(set, " " name " ")
  return at == 0 ? set : substr(set, 1, at) substr(set, at + length(name) + 2)
}

function assign(name, restores) {
  if (!restores) saved = without(saved, name)
  else if (!has(saved, name)) saved = saved name " "
}

# Applies instruction i to `is_partial` and `saved`.
function step(i, op, to, from, also, is_derived) {
  op = opcodes[i]; to = firsts[i]; from = seconds[i]; also = thirds[i]
  is_derived = has(saved, from) || has(saved, also)
  if (op ~ /_saveexec/) {
    assign(to, !is_partial || is_derived)
    if (from != "-1") is_partial = 1
  } else if (to == "exec" && op ~ /^s_(or|mov)_/ && is_derived) {
    is_partial = 0
    saved = " "
  } else if (op ~ /^v_cmpx/ || (to == "exec" && op !~ /^s_cmp/)) {
    if (!is_partial && op ~ /^s_and(n2|_not1)_/) assign(also, 1)  # the lanes that have left a loop
    is_partial = 1
  } else if (op ~ /^v_writelane/) {
    assign(to ":" also, has(saved, from))
  } else if (op ~ /^v_readlane/) {
    assign(to, has(saved, from ":" also))
  } else if (op !~ /^s_(bit)?cmp/) {
    assign(to, op ~ /^s_(mov|or|xor)_/ && (is_derived || (!is_partial && op ~ /mov/ && from == "exec")))
  }
}

function visit(i) {
  if (i > size || (i, is_partial, saved) in seen) return
  seen[i, is_partial, saved]
  ++depth
  pending_at[depth] = i; pending_partial[depth] = is_partial; pending_saved[depth] = saved
}

function report(i, barriers, partial, whole_at, partial_at) {
  for (i = 1; i <= size; ++i) barriers += opcodes[i] ~ /^s_barrier/
  if (barriers == 0) return
  split("", seen)
  # A function that is called cannot know its caller's mask.
  is_partial = opcodes[last_jump] ~ /^s_setpc/
  saved = " "
  for (visit(1); depth > 0;) {
    i = pending_at[depth]; is_partial = pending_partial[depth]; saved = pending_saved[depth--]
    if (is_partial) partial_at[i]; else whole_at[i]
    step(i)
    if (!jumps[i]) visit(i + 1)
    if (targets[i] in position) visit(position[targets[i]])
  }
  for (i = 1; i <= size; ++i) partial += opcodes[i] ~ /^s_barrier/ && (i in partial_at || !(i in whole_at))
  print name, "barriers", barriers
  print name, "partial_barriers", partial + 0
}

# A pair of registers goes by its first.
function register(operand) {
  gsub(/[[,]|:.*|_lo/, "", operand)
  return operand
}

BEGIN { OFS = "\t" }

$2 ~ /^<_Z.*>:$/ {
  report()
  name = substr($2, 2, length($2) - 3)
  size = 0
  split("", position)
}

/^\t/ {
  position[address] = ++size
  opcodes[size] = $1; firsts[size] = register($2); seconds[size] = register($3); thirds[size] = register($4)
  jumps[size] = is_jump; targets[size] = target
  if (is_jump) last_jump = size
}

END { report() }
