# All that building and testing the package needs, beside a C++ compiler.
name: sheaf
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy
  # To build the library
  - autoconf
  - automake
  - libtool
  - make
  - pkg-config
  - libhwy
  # To build the package
  - pip
  - scikit-build-core
  - nanobind
  - cmake
  - ninja
  - python-build
  - auditwheel
  - patchelf
  # To test
  - pytorch-cpu
  - jax
  - ml_dtypes
  - scikit-learn
  - pytest
  - ruff
  - mypy
