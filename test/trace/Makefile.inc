EXTRA_DIST += test/trace/trace.test

if TRACING
check_PROGRAMS += test/trace_workload
test_trace_workload_SOURCES = test/trace/workload.c
test_trace_workload_LDADD = src/libprogram.la libsheaf.la
test_trace_workload_LDFLAGS = -no-install

check_LTLIBRARIES += test/mock_tools.la
test_mock_tools_la_SOURCES = test/trace/mock_tools.c
test_mock_tools_la_CPPFLAGS = $(NVTX_CPPFLAGS)
test_mock_tools_la_LDFLAGS = -module -avoid-version -shared -rpath $(abs_builddir)/test
TESTS += test/trace/trace.test
endif
