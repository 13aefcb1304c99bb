# Reads `grep -rn '#include'` of a source tree, and prints each include that points the wrong way.

BEGIN {
  # A folder of the library may include itself and those before it.
  n = split("include/sheaf include/sheaf/kernel src/core src/trace src/erasure " \
            "src/cpu/simd src/cpu/reduce src/cpu/sum src/cpu/total src/cpu/coding src/cpu/runtime " \
            "src/gpu/runtime src/gpu/kernels src/gpu/engine src/executor src/group src/api", layers)
  for (i = 1; i <= n; ++i) rank[layers[i]] = i
  # So may one of the checkpoints, which use nothing else of the library's.
  n = split("src/checkpoint/parity src/checkpoint/files src/checkpoint/moves " \
            "src/checkpoint/commands src/tools/checkpoint", layers)
  for (i = 1; i <= n; ++i) checkpoint_rank[layers[i]] = i
  # Any other folder has itself, the C API, and these.
  shared["src/checkpoint/parity"] = " src/core/struct_size.h "
  shared["src/plugins/collectives"] = shared["src/plugins/isal"] = shared["src/plugins/ucc"] = shared["src/plugins/open_mpi"] = shared["src/tools/run"] = " src/plugins/report.h "
  shared["src/plugins/isal"] = shared["src/plugins/isal"] "src/core/overlap.h "
  shared["src/tools/run"] = shared["src/tools/run"] "src/core/descriptors.h "
  shared["src/tools/shards"] = shared["examples"] = shared["examples/ucx_allreduce"] = " src/tools/program.h "
  shared["examples/custom_operator"] = " include/sheaf/kernel/custom.h "
}

function exists(path, line, found) {
  found = (getline line <path) >= 0
  close(path)
  return found
}

function folder(path) {
  sub(/(\/vendor)?\/[^\/]*$/, "", path)
  return path
}

# As a compiler searches: beside the file, and then along the include path.
function resolve(file, name, beside, places, i) {
  beside = file
  sub(/\/[^\/]*$/, "", beside)
  split(beside " include src", places)
  for (i = 1; i <= 3; ++i) if (exists(places[i] "/" name)) return places[i] "/" name
  return ""
}

function is_allowed(from, header, to) {
  to = folder(header)
  if (header ~ /\.\.\//) return 0
  if (to == from || to == "include/sheaf") return 1
  if (from in rank) return to in rank && rank[to] < rank[from]
  if (from in checkpoint_rank && to in checkpoint_rank) return checkpoint_rank[to] < checkpoint_rank[from]
  return index(shared[from], " " header " ") != 0
}

match($0, /[<"][^>"]*[>"]/) {
  file = substr($0, 1, index($0, ":") - 1)
  header = resolve(file, substr($0, RSTART + 1, RLENGTH - 2))
  if (header != "" && !is_allowed(folder(file), header)) print file " includes " header
}
