#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "bindings.h"
#include "site.h"

namespace sheaf::python {
namespace {

using namespace nb::literals;

// The shards of one call, which have one length and one device. Their dtypes do not matter.
class Shards {
 public:
  void add(Array array) {
    arrays_.push_back(std::move(array));
    const Array& added = arrays_.back();
    site_ ? site_->admit(added) : static_cast<void>(site_.emplace(added));
    if (added.bytes() == len()) return;
    refuse(added.label().text() + " has " + std::to_string(added.bytes()) + " bytes, but " +
           first().label().text() + " has " + std::to_string(len()));
  }

  // A list or a stack, which must have `wanted` shards.
  void add_all(nb::handle given, Label label, Access access, size_t wanted) {
    std::vector<Array> all = import_all(given, label, access);
    check_count(label, all.size() * all[0].buffers(), wanted);
    for (Array& array : all) add(std::move(array));
  }

  static void check_count(const Label& label, size_t count, size_t wanted) {
    if (count == wanted) return;
    refuse(label.text() + " has " + std::to_string(count) + " shards; this code needs " +
           std::to_string(wanted));
  }

  const Array& first() const { return arrays_[0]; }
  size_t len() const { return first().bytes(); }

  // Calls `post(executor, pointers)`.
  template <class Post>
  void run(const Post& post) const {
    const std::vector<void*> pointers = pointers_of(arrays_);
    site_->run([&](sheaf_executor_t* ex) { return post(ex, pointers.data()); });
  }

 private:
  std::vector<Array> arrays_;
  std::optional<Site> site_;
};

// Calls sheaf_verify or sheaf_locate. On a GPU the verdict lies in device memory, so this waits.
sheaf_status_t fetch_verdict(sheaf_executor_t* ex, decltype(&sheaf_verify) call,
                             const sheaf_code_t* code, void* const* shards, size_t len,
                             sheaf_verdict_t* verdict) {
  return with_scratch(ex, sizeof *verdict, [&](void* word) {
    const sheaf_status_t status = call(ex, code, shards, len, static_cast<sheaf_verdict_t*>(word));
    return status != SHEAF_OK ? status : sheaf_mem_copy(ex, verdict, word, sizeof *verdict);
  });
}

// Of one call of reconstruct.
struct Losses {
  std::vector<uint8_t> present;
  std::vector<size_t> in_place;  // the absent shards whose memory is the caller's
};

// Rebuilds the absent shards, and verifies the whole stripe. That fails exactly if no data could
// have given the survivors. The caller's own shards are written only once it has passed.
sheaf_status_t reconstruct_verified(sheaf_executor_t* ex, const sheaf_code_t* code,
                                    void* const* shards, const Losses& losses, size_t len,
                                    sheaf_verdict_t* verdict) {
  const uint8_t* present = losses.present.data();
  std::vector<void*> trial(shards, shards + losses.present.size());
  const sheaf_status_t status = with_scratch(ex, losses.in_place.size() * len, [&](void* scratch) {
    for (size_t j = 0; j < losses.in_place.size(); ++j)
      trial[losses.in_place[j]] = static_cast<uint8_t*>(scratch) + j * len;
    const sheaf_status_t rebuilt = sheaf_reconstruct(ex, code, trial.data(), present, len);
    if (rebuilt != SHEAF_OK) return rebuilt;
    return fetch_verdict(ex, sheaf_verify, code, trial.data(), len, verdict);
  });
  if (status != SHEAF_OK || *verdict != SHEAF_VERDICT_INTACT || losses.in_place.empty())
    return status;
  // Not a copy from the scratch memory, since this call also refuses shards that overlap.
  return sheaf_reconstruct(ex, code, shards, present, len);
}

class Code {
 public:
  Code(nb::handle k, nb::handle m, nb::handle matrix)
      : k_(parse_integer(k, {"k"}, 1, SHEAF_MAX_SHARDS - 1)),
        m_(parse_integer(m, {"m"}, 1, SHEAF_MAX_SHARDS - 1)) {
    sheaf_code_t* code = nullptr;
    if (nb::isinstance<nb::str>(matrix)) {
      matrix_ = parse_name(matrix, {"matrix"}, sheaf_matrix_name);
      must(sheaf_code_create(k_, m_, *matrix_, &code));
    } else {
      must(sheaf_code_create_custom(k_, m_, parse_coefficients(matrix).data(), &code));
    }
    code_.reset(code, sheaf_code_destroy);
  }

  unsigned k() const { return k_; }
  unsigned m() const { return m_; }

  std::vector<std::vector<uint8_t>> rows() const {
    const uint8_t* first = nullptr;
    must(sheaf_code_describe(code_.get(), nullptr, nullptr, &first));
    std::vector<std::vector<uint8_t>> all(m_);
    for (size_t i = 0; i < m_; ++i) all[i].assign(first + i * k_, first + (i + 1) * k_);
    return all;
  }

  // What makes an equal code.
  nb::tuple arguments() const {
    return matrix_ ? nb::make_tuple(k_, m_, sheaf_matrix_name(*matrix_))
                   : nb::make_tuple(k_, m_, rows());
  }

  nb::object split(nb::handle data) const {
    const Array whole(data, {"data"}, Access::kRead);
    const Site site(whole);
    const size_t size = whole.bytes();
    const size_t len = (size + k_ - 1) / k_;
    const Array shards = whole.make_result(nb::make_tuple(k_, len), "uint8");
    site.admit(shards);
    site.run([&](sheaf_executor_t* ex) {
      if (size == 0) return SHEAF_OK;
      const sheaf_status_t status = sheaf_copy(ex, shards.data(), whole.data(), size);
      if (status != SHEAF_OK || size == k_ * len) return status;
      const uint8_t zeros[SHEAF_MAX_SHARDS] = {};
      return sheaf_mem_copy(ex, shards.data() + size, zeros, k_ * len - size);
    });
    return nb::borrow(shards.object());
  }

  nb::object join(nb::handle given, nb::handle given_size) const {
    const Shards shards = import_data_shards(given);
    const size_t len = shards.len();
    const size_t size = parse_integer(given_size, {"size"}, 0, static_cast<int64_t>(k_ * len));
    const nb::object joined =
        nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
    if (!joined.is_valid()) throw nb::python_error();
    char* bytes = PyBytes_AS_STRING(joined.ptr());
    shards.run([&](sheaf_executor_t* ex, void* const* all) {
      sheaf_status_t status = SHEAF_OK;
      for (size_t i = 0; i * len < size && status == SHEAF_OK; ++i)
        status = sheaf_mem_copy(ex, bytes + i * len, all[i], std::min(len, size - i * len));
      return status;
    });
    return joined;
  }

  nb::object encode(nb::handle data, nb::handle out) const {
    Shards shards;
    shards.add_all(data, {"data"}, Access::kRead, k_);
    nb::object parity = nb::borrow(out);
    if (out.is_none()) {
      Array made =
          shards.first().make_result(nb::make_tuple(m_, shards.len()), "uint8", Form::kStack);
      parity = nb::borrow(made.object());
      shards.add(std::move(made));
    } else {
      shards.add_all(out, {"out"}, Access::kWrite, m_);
    }
    shards.run([&](sheaf_executor_t* ex, void* const* all) {
      return sheaf_encode(ex, code_.get(), all, shards.len());
    });
    return parity;
  }

  nb::object reconstruct(nb::handle given, nb::handle lost) const {
    Losses losses = parse_lost(lost);
    Shards shards;
    nb::object result = nb::borrow(given);
    if (is_list(given)) {
      result = fill_gaps(nb::tuple(given), &losses, &shards);
    } else {
      shards.add_all(given, {"shards"}, Access::kWrite, k_ + m_);
    }
    const bool has_spares = std::count(losses.present.begin(), losses.present.end(), 1) > k_;
    sheaf_verdict_t verdict = SHEAF_VERDICT_INTACT;
    shards.run([&](sheaf_executor_t* ex, void* const* all) {
      if (has_spares)
        return reconstruct_verified(ex, code_.get(), all, losses, shards.len(), &verdict);
      return sheaf_reconstruct(ex, code_.get(), all, losses.present.data(), shards.len());
    });
    if (verdict == SHEAF_VERDICT_INTACT) return result;
    raise(SHEAF_ERR_CORRUPT,
          "the surviving shards disagree, so one or more is damaged, and nothing was rebuilt; find "
          "those by their checksums, and give them as lost too");
  }

  void update(nb::handle given_index, nb::handle old_data, nb::handle new_data,
              nb::handle parity) const {
    const unsigned index = parse_integer(given_index, {"index"}, 0, k_ - 1);
    Shards shards;
    shards.add({old_data, {"old"}, Access::kRead});
    shards.add({new_data, {"new"}, Access::kRead});
    shards.add_all(parity, {"parity"}, Access::kWrite, m_);
    shards.run([&](sheaf_executor_t* ex, void* const* all) {
      return sheaf_update(ex, code_.get(), index, all[0], all[1], all + 2, shards.len());
    });
  }

  void accumulate(nb::handle given_index, nb::handle data, nb::handle parity,
                  nb::handle given_first) const {
    const unsigned index = parse_integer(given_index, {"index"}, 0, k_ - 1);
    const bool first = parse_bool(given_first, {"first"});
    Shards shards;
    shards.add({data, {"data"}, Access::kRead});
    shards.add_all(parity, {"parity"}, Access::kWrite, m_);
    shards.run([&](sheaf_executor_t* ex, void* const* all) {
      return sheaf_accumulate(ex, code_.get(), index, all[0], all + 1, shards.len(), first ? 1 : 0);
    });
  }

  bool verify(nb::handle given) const {
    return examine(given, sheaf_verify) == SHEAF_VERDICT_INTACT;
  }

  std::optional<int> locate(nb::handle given) const {
    const sheaf_verdict_t verdict = examine(given, sheaf_locate);
    if (verdict == SHEAF_VERDICT_DAMAGED)
      raise(SHEAF_ERR_CORRUPT,
            "the parity does not match, and damage to no one shard explains that");
    return verdict == SHEAF_VERDICT_INTACT ? std::nullopt : std::optional<int>(verdict);
  }

 private:
  std::vector<uint8_t> parse_coefficients(nb::handle given) const {
    const auto require = [](bool fits) {
      if (!fits) refuse("matrix must be a name, or m rows of k integers from 0 to 255");
    };
    const auto has_length = [](nb::handle items, size_t length) {
      return nb::isinstance<nb::sequence>(items) && nb::len(items) == length;
    };
    std::vector<uint8_t> all;
    const Label label{"matrix"};
    const nb::object matrix = to_python(given, label);
    require(has_length(matrix, m_));
    for (const nb::handle given_row : matrix) {
      const nb::object row = to_python(given_row, label);
      require(has_length(row, k_));
      for (const nb::handle item : row)
        require(nb::try_cast(to_python(item, label), all.emplace_back()));
    }
    return all;
  }

  Losses parse_lost(nb::handle lost) const {
    Losses losses{std::vector<uint8_t>(k_ + m_, 1), {}};
    for (const nb::handle item : parse_sequence(lost, {"lost"}, "indices")) {
      size_t index = 0;
      if (!nb::try_cast(to_python(item, {"lost"}), index, false) || index >= k_ + m_) {
        refuse("lost has " + brief_repr(item) + "; the shards are 0 to " +
               std::to_string(k_ + m_ - 1));
      }
      if (losses.present[index] != 0) losses.in_place.push_back(index);
      losses.present[index] = 0;
    }
    return losses;
  }

  // The k data shards, which the parity may follow.
  Shards import_data_shards(nb::handle given) const {
    const Label label{"shards"};
    const auto check_count = [&](size_t count) {
      if (count != k_ + m_) Shards::check_count(label, count, k_);
    };
    Shards shards;
    if (!is_list(given)) {
      shards.add({given, label, Access::kRead, Form::kStack});
      check_count(shards.first().buffers());
      return shards;
    }
    const nb::tuple items(given);
    check_count(items.size());
    for (size_t i = 0; i < k_; ++i) {
      if (items[i].is_none()) refuse(label.item(i).text() + " is None; call reconstruct first");
      shards.add({items[i], label.item(i), Access::kRead});
    }
    return shards;
  }

  // Adds the shards, with a new array for each None, and returns them as a list.
  nb::list fill_gaps(const nb::tuple& given, Losses* losses, Shards* shards) const {
    std::vector<uint8_t>& present = losses->present;
    const Label label{"shards"};
    Shards::check_count(label, given.size(), present.size());
    size_t known = 0;
    while (known < given.size() && given[known].is_none()) ++known;
    if (known == given.size()) raise(SHEAF_ERR_UNRECOVERABLE, "every shard is None");
    const Array model(given[known], label.item(known), Access::kRead);
    nb::list all;
    losses->in_place.clear();
    for (size_t i = 0; i < given.size(); ++i) {
      Array shard = given[i].is_none() ? model.make_result(nb::make_tuple(model.bytes()), "uint8")
                                       : Array(given[i], label.item(i),
                                               present[i] != 0 ? Access::kRead : Access::kWrite);
      if (given[i].is_none()) {
        present[i] = 0;
      } else if (present[i] == 0) {
        losses->in_place.push_back(i);
      }
      all.append(shard.object());
      shards->add(std::move(shard));
    }
    return all;
  }

  sheaf_verdict_t examine(nb::handle given, decltype(&sheaf_verify) call) const {
    Shards shards;
    shards.add_all(given, {"shards"}, Access::kRead, k_ + m_);
    sheaf_verdict_t verdict = SHEAF_VERDICT_DAMAGED;
    shards.run([&](sheaf_executor_t* ex, void* const* all) {
      return fetch_verdict(ex, call, code_.get(), all, shards.len(), &verdict);
    });
    return verdict;
  }

  unsigned k_;
  unsigned m_;
  std::optional<sheaf_matrix_t> matrix_;  // unless it is the caller's own
  std::shared_ptr<sheaf_code_t> code_;
};

}  // namespace

void bind_coding(nb::module_& module) {
  nb::class_<Code> code(
      module, "Code",
      R"(A Reed-Solomon code of k data shards and m parity shards, of which any k restore the rest.

`matrix` is "isal_cauchy", "isal_rs", "backblaze" or "jerasure", or m rows of k coefficients. Shards
are arrays of any dtype, or bytes, all of one length. Give them as a list, or as one array's rows.)");
  define(
      code, "__init__",
      [](Code* self, nb::handle k, nb::handle m, nb::handle matrix) {
        new (self) Code(k, m, matrix);
      },
      "k"_a.none(), "m"_a.none(), "matrix"_a.none() = "isal_cauchy");
  code.def("__reduce__",
           [](const Code& self) { return nb::make_tuple(nb::type<Code>(), self.arguments()); })
      .def_prop_ro("k", &Code::k)
      .def_prop_ro("m", &Code::m)
      .def_prop_ro("rows", &Code::rows, "The coefficients of each parity shard.");
  define(code, "split", &Code::split, "data"_a.none(),
         "Copy bytes of any length into k rows of uint8, with zeros after them.");
  define(code, "join", &Code::join, "shards"_a.none(), "size"_a.none(),
         "The first `size` bytes of the k data shards. Any parity after those is ignored.");
  define(code, "encode", &Code::encode, "data"_a.none(), nb::kw_only(), "out"_a = nb::none(),
         "The parity of k shards: m rows of uint8, unless `out` takes it.");
  define(code, "reconstruct", &Code::reconstruct, "shards"_a.none(), nb::kw_only(),
         "lost"_a.none() = nb::tuple(),
         R"(Rebuild the missing ones among k + m shards, and return them all.

Each None becomes a new uint8 array. The shards whose indices are in `lost` are rebuilt in place. If
more than k survive and they disagree, this raises UnrecoverableError and writes nothing.)");
  define(code, "update", &Code::update, "index"_a.none(), "old"_a.none(), "new"_a.none(),
         "parity"_a.none(),
         "Bring the parity up to date, in place, with a change to one data shard.");
  define(code, "accumulate", &Code::accumulate, "index"_a.none(), "data"_a.none(),
         "parity"_a.none(), nb::kw_only(), "first"_a.none() = false,
         "Add one data shard to the parity in place, or with `first`, start the parity from it.");
  define(code, "verify", &Code::verify, "shards"_a.none(),
         "Whether the parity of k + m shards matches their data.");
  define(code, "locate", &Code::locate, "shards"_a.none(),
         R"(The index of the one damaged shard, or None if the parity matches.

If damage to no one shard explains the difference, this raises UnrecoverableError.)");
}

}  // namespace sheaf::python
