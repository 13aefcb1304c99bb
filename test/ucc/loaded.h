// One of our components, loaded as UCC would load it.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "plugins/ucc/layout.h"
#include "support/expect.h"
#include "support/setting.h"
#include "ucc/mock_ucc.h"

namespace sheaf::test {

// Each is a fresh copy, since a component decides only once whether it takes over.
class Loaded {
 public:
  explicit Loaded(const std::string& name, bool has_stock = true) {
    namespace fs = std::filesystem;
    std::string folder = fs::temp_directory_path() / "sheaf-test-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
    folder_ = folder;
    const std::string file = "libucc_ec_sheaf_" + name + ".so";
    fs::copy_file(folder_of(&sheaf_version) / file, folder_ / file);
    for (const std::string stock : {"cpu", "cuda", "rocm"}) {
      if (!has_stock) break;
      fs::create_symlink(folder_of(&mock_ucc::reset) / "libucc.so.1",
                         folder_ / ("libucc_ec_" + stock + ".so"));
    }
    void* library = dlopen((folder_ / file).c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
    object_ = static_cast<const uint8_t*>(dlsym(library, ("ucc_ec_sheaf_" + name).c_str()));
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() {
    std::error_code ignored;
    remove_all(folder_, ignored);
  }

  template <class T>
  const T& at(size_t offset) const {
    return *reinterpret_cast<const T*>(object_ + offset);
  }
  const ucc::Calls& calls(size_t offset = mock_ucc::kSinceUcx115) const {
    return at<ucc::Calls>(offset);
  }

 private:
  template <class Function>
  static std::filesystem::path folder_of(Function* function) {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(function), &info);
    return std::filesystem::absolute(info.dli_fname).parent_path();
  }

  std::filesystem::path folder_;
  const uint8_t* object_;
};

// What `action` prints on the standard error.
template <class Action>
std::string printed_by(Action action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

inline testing::AssertionResult says_once(const std::string& text, const std::string& words) {
  const bool is_one_line = text.find('\n') + 1 == text.size();
  if (is_one_line && text.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted one line with \"" << words << "\"; got: " << text;
}

}  // namespace sheaf::test
