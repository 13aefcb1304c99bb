EXTRA_DIST += test/fuzz/fuzz.test test/fuzz/manifest.test

if FUZZER
check_PROGRAMS += test/api_fuzzer
test_api_fuzzer_SOURCES = test/fuzz/api_fuzzer.cc test/support/oracle.cc test/support/sum_oracle.cc
test_api_fuzzer_CPPFLAGS = $(test_cppflags)
test_api_fuzzer_LDADD = libsheaf.la -lmpfr
test_api_fuzzer_LDFLAGS = -no-install -fsanitize=fuzzer
TESTS += test/fuzz/fuzz.test

if HAVE_XXHASH
check_PROGRAMS += test/manifest_fuzzer
test_manifest_fuzzer_SOURCES = test/fuzz/manifest_fuzzer.cc src/checkpoint/files/manifest.cc \
  src/checkpoint/parity/header.cc
test_manifest_fuzzer_CPPFLAGS = $(test_cppflags) $(XXHASH_CPPFLAGS) $(COVERAGE)
test_manifest_fuzzer_LDADD = $(XXHASH_LIBS)
test_manifest_fuzzer_LDFLAGS = $(test_api_fuzzer_LDFLAGS)
TESTS += test/fuzz/manifest.test
endif
endif
