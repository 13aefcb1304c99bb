# What lets other builds find an install. Every path in it is relative, so that it can be moved.
relative = $(shell realpath -sm --relative-to='$(1)' '$(2)')
finds_library = '-Wl,-rpath,$$ORIGIN/$(call relative,$(1),$(libdir))'

cmakedir = $(libdir)/cmake/sheaf
cmake_DATA = package/sheafConfig.cmake package/sheafConfigVersion.cmake
pkgconfig_DATA = package/sheaf.pc

package_files = $(cmake_DATA) package/sheaf.pc package/sheaf-fortran.pc package/sheaf-mpi.pc
EXTRA_DIST += $(package_files:=.in)
CLEANFILES += $(package_files)

$(package_files): package/%: $(srcdir)/package/%.in Makefile
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)sed -e 's|[@]PACKAGE_VERSION@|$(PACKAGE_VERSION)|' \
	  -e 's|@pkgconfig_to_prefix@|$(call relative,$(pkgconfigdir),$(prefix))|' \
	  -e 's|@prefix_to_lib@|$(call relative,$(prefix),$(libdir))|' \
	  -e 's|@prefix_to_include@|$(call relative,$(prefix),$(includedir))|' \
	  -e 's|@lib_to_include@|$(call relative,$(libdir),$(includedir))|' $< >$@

# An install inside the build, for what runs sheaf_run. stage/bin and stage/lib lead into it.
.PHONY: stage
stage: all
	@rm -rf stage && $(MKDIR_P) stage
	$(AM_V_GEN)$(MAKE) -j1 install DESTDIR='$(abs_builddir)/stage/root' >stage/log 2>&1 || { cat stage/log; exit 1; }
	@ln -s 'root$(bindir)' stage/bin && ln -s 'root$(libdir)' stage/lib

# libsheaf and its GPU modules alone, which is what the Python package holds.
.PHONY: install-library
install-library: install-libLTLIBRARIES install-pkglibLTLIBRARIES install-pkgincludeHEADERS \
  install-pkgconfigDATA
