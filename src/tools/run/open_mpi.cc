#include "open_mpi.h"

#include <algorithm>
#include <fstream>
#include <optional>

#include "own_files.h"

namespace sheaf::run {
namespace {

// The environment outranks these files, so a variable of ours would undo what the user put there.
std::vector<std::string> users_files() {
  std::string files = variable("OMPI_MCA_mca_base_param_files");
  if (files.empty()) files = variable("OMPI_MCA_mca_param_files");
  std::vector<std::string> list = split(files, ",:");
  if (list.empty()) list.push_back(variable("HOME") + "/.openmpi/mca-params.conf");
  for (const char* tuning : {"mca_base_envar_file_prefix", "mca_base_param_file_prefix"}) {
    for (std::string& file : split(variable(std::string("OMPI_MCA_") + tuning), ",:")) {
      list.push_back(std::move(file));
    }
  }
  return list;
}

// That of the install. Debian keeps its own apart from the libraries.
std::string system_file(const Path& libmpi) {
  Path folder = variable("OPAL_SYSCONFDIR");
  if (folder.empty()) {
    folder = real_folder(libmpi).native().rfind("/usr/lib/", 0) == 0
                 ? "/etc/openmpi"
                 : real_folder(libmpi) / "../etc";
  }
  return folder / "openmpi-mca-params.conf";
}

// A line is "NAME = VALUE", or in a tuning file, "--mca NAME VALUE". The last one counts.
std::optional<std::string> value_in(const std::string& file, const std::string& option) {
  std::optional<std::string> value;
  std::ifstream text(is_file(file) ? file : "");
  for (std::string line; std::getline(text, line);) {
    line.erase(std::min(line.find('#'), line.size()));
    const std::vector<std::string> words = split(line, " \t\r=\"");
    const auto name = std::find(words.begin(), words.end(), option);
    if (name == words.end()) continue;
    if (name != words.begin() || line.find('=') == std::string::npos) {
      value = name + 1 != words.end() ? name[1] : "";
      continue;
    }
    // Here a value may have spaces.
    const size_t start = std::min(line.find_first_not_of(" \t\"", line.find('=') + 1), line.size());
    value = line.substr(start, line.find_last_not_of(" \t\r\"") + 1 - start);
  }
  return value;
}

void set_unless_chosen(const std::string& option, const char* value) {
  for (const std::string& file : users_files()) {
    if (value_in(file, option)) return;
  }
  set_default("OMPI_MCA_" + option, value);
}

}  // namespace

// The option replaces the list that was there, so ours repeats that, under the name that set it.
// Our folder goes first, since the search ends at any that does not exist.
void add_component_folder(const Path& libmpi, const Path& components) {
  const Path folder = avoiding(":", components);  // a search path cannot hold one
  const auto extend = [&](const std::string& option, const std::string& list) {
    const std::vector<std::string> folders = split(list, ":");
    const bool has_ours = std::find(folders.begin(), folders.end(), folder) != folders.end();
    set_variable("OMPI_MCA_" + option, has_ours ? list : folder.native() + ":" + list);
  };
  const std::string names[] = {"mca_base_component_path", "mca_component_path"};
  for (const std::string& name : names) {
    if (is_set("OMPI_MCA_" + name)) return extend(name, variable("OMPI_MCA_" + name));
  }
  std::vector<std::string> files = users_files();
  files.push_back(system_file(libmpi));
  for (const std::string& file : files) {
    for (const std::string& name : names) {
      if (const auto list = value_in(file, name)) return extend(name, *list);
    }
  }
  extend(names[0], "SYSTEM_DEFAULT:USER_DEFAULT");
}

bool is_ucc_on_in_open_mpi(const Path& libmpi) {
  std::optional<std::string> value;
  if (is_set("OMPI_MCA_coll_ucc_enable")) value = variable("OMPI_MCA_coll_ucc_enable");
  for (const std::string& file : users_files()) {
    if (!value) value = value_in(file, "coll_ucc_enable");
  }
  if (!value) value = value_in(system_file(libmpi), "coll_ucc_enable");
  return value && means_yes(*value);
}

void turn_on_ucc_in_open_mpi() {
  set_unless_chosen("coll_ucc_enable", "1");
  set_unless_chosen("coll_ucc_priority", "100");  // at the default, UCC is loaded and never called
  // With any other collective, UCC can hang, crash or deliver wrong data.
  set_unless_chosen(
      "coll_ucc_cts",
      "allreduce,iallreduce,reduce,ireduce,reduce_scatter,reduce_scatter_block,ireduce_scatter_"
      "block");
}

}  // namespace sheaf::run
