# shellcheck shell=bash
# Which GPUs this machine has.

# local_architectures VENDOR: prints them as a list for configure, which may be empty.
local_architectures() {
  case $1 in
    cuda) nvidia-smi --query-gpu=compute_cap --format=csv,noheader | sed -n 's/^\([0-9]*\)\.\([0-9]\)$/sm_\1\2/p' ;;
    hip) PATH=$PATH:${ROCM_PATH:-/opt/rocm}/bin rocm_agent_enumerator | grep '^gfx[1-9]' ;;
  esac 2>/dev/null | sort -u | paste -sd , || true
}

# Prints an option of configure for each vendor whose targets the user has left open.
# shellcheck disable=SC2154  # read_options sets configure_options
options_for_local_gpus() {
  local vendor compiler architectures given=" ${configure_options[*]}"
  for vendor in cuda hip; do
    compiler=$([[ $vendor == cuda ]] && echo NVCC || echo HIPCC)
    [[ $given != *" --with-$vendor-arch"* ]] || continue
    architectures=$(local_architectures $vendor)
    if [[ -n $architectures ]]; then
      echo "--with-$vendor-arch=$architectures"
    elif [[ $given != *" --with-$vendor"* && $given != *" $compiler="* ]]; then
      echo "--without-$vendor"
    fi
  done
}
