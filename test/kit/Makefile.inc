# The kit: one relocatable archive that tests and measures Sheaf on a GPU host.
EXTRA_DIST += test/kit/pack test/kit/python_tests test/kit/run test/kit/kit.test
CLEANFILES += sheaf-kit.tar.gz

kit_programs = sheaf_info sheaf_run test/suite_test test/host_test test/component_test \
  $(filter test/real_ucc_test,$(check_PROGRAMS)) bench/group bench/sheaf_bench
kit_libraries = libsheaf.la $(pkglib_LTLIBRARIES) $(component_LTLIBRARIES) mca_op_sheaf.la libsheaf_isal.la \
  $(filter test/driver_% test/variants_%,$(noinst_LTLIBRARIES)) test/libsimulator.la
kit_scripts = $(srcdir)/test/kit/run $(srcdir)/test/kit/python_tests $(srcdir)/test/scripts/run_gtest
kit_python_sources = $(wildcard $(addprefix $(srcdir)/python/,*.* backend/*.py native/* src/sheaf/*.* src/sheaf/torch/*.* tests/*.py))

.PHONY: kit
kit: sheaf-kit.tar.gz

if BUILDS_KIT
sheaf-kit.tar.gz: $(srcdir)/test/kit/pack $(kit_programs) $(kit_libraries) $(kit_scripts) \
  $(kit_python_sources)
	$(AM_V_GEN)BIN_TO_LIB='$(call relative,$(bindir),$(libdir))' \
	  $(srcdir)/test/kit/pack $@ '$(UCC_LIBDIR)' '$(KIT_PYTHON)' $(kit_programs) $(kit_libraries) $(kit_scripts)

check_DATA = sheaf-kit.tar.gz
TESTS += test/kit/kit.test
else
sheaf-kit.tar.gz:
	@echo "The kit needs a build with the tests and the benchmarks, and no sanitizer." >&2; exit 1
endif
