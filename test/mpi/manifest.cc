// The list of what a rank protects.
#include "checkpoint/files/manifest.h"

#include "checkpoint/parity/stored_bytes.h"
#include "support/trial.h"

namespace sheaf::test {
namespace {

using checkpoint::Kind;
using checkpoint::Manifest;
using checkpoint::ManifestBuilder;
using namespace std::string_literals;

struct Item {
  size_t depth;
  Kind kind;
  std::string name;
  uint64_t bytes = 5;
  std::vector<checkpoint::Extent> holes{};
};

checkpoint::SharedManifest manifest_of(const std::vector<Item>& items, Kind root = Kind::kFolder,
                                       uint32_t version = 3) {
  ManifestBuilder builder({1, 2, {{0711, 9}}}, version);
  builder.add({root, 0, "", {0750, 7}, {1, 2}, 0, 0, {}});
  for (const Item& item : items) {
    builder.add({item.kind,
                 item.depth,
                 item.name.c_str(),
                 {06755, 7, item.depth == 2 ? "ACL" : ""},
                 {1, 2},
                 item.bytes,
                 0x0102,
                 item.holes,
                 "/etc",
                 2});
  }
  return builder.finish();
}

std::vector<Item> each_kind() {
  return {{1, Kind::kFolder, "a"},
          {2, Kind::kFile, "b", 5, {{1, 3}}},
          {1, Kind::kLink, "c"},
          {1, Kind::kHardLink, "d"}};
}

// By docs/parity-format.md alone.
TEST(Manifest, TheBytesAreAsDocumented) {
  const auto number = [](char low, size_t bytes) { return low + std::string(bytes - 1, '\0'); };
  const std::string no_acls(4, '\0'), group = number(7, 4), time = number(1, 8) + number(2, 4);
  std::string wanted = number(0, 8) + "\3" + number(1, 4) + number(2, 4) + number(1, 2) + "\xC9\1" +
                       number(9, 4) + no_acls;
  wanted += "d\0\0\xE8\1"s + group + no_acls + time + '\0';
  wanted += "d\1\0\xED\5"s + group + no_acls + time + "a\0"s;
  wanted += "f\2\0\xED\1"s + group + "\3\0ACL\0\0"s + time + number(5, 8) + "\2" + number(1, 7) +
            number(1, 4) + number(1, 8) + number(3, 8) + "b\0"s;
  wanted += "l\1\0\0\0"s + group + no_acls + time + "c\0/etc\0"s;
  wanted += "h\1\0\0\0"s + group + no_acls + time + number(2, 4) + "d\0"s;
  wanted[0] = static_cast<char>(wanted.size() + 8);
  checkpoint::seal(&wanted);
  const auto manifest = manifest_of(each_kind());
  EXPECT_EQ(manifest->encoded(), wanted);
  EXPECT_EQ(manifest->path_of(2), "a/b");
  EXPECT_EQ(manifest->data_bytes(), wanted.size() + 3);
}

TEST(Manifest, SoAreThoseOfVersion2) {
  std::string stored = "\100\0\0\0\0\0\0\0"s + "d\0\0\xE8\1\0"s + "d\1\0\xED\5a\0"s +
                       "f\2\0\xED\1\5\0\0\0\0\0\0\0\2\1\0\0\0\0\0\0b\0"s + "l\1\0\0\0c\0/etc\0"s;
  checkpoint::seal(&stored);
  std::vector<Item> items = each_kind();
  EXPECT_FALSE(manifest_of(items, Kind::kFolder, 2));
  items.pop_back();
  EXPECT_EQ(manifest_of(items, Kind::kFolder, 2)->encoded(), stored);
  EXPECT_EQ((*Manifest::parse(stored))[2].access.group, checkpoint::Access::kUnknownGroup);
}

TEST(Manifest, NoEntryCanLieOutsideTheRoot) {
  for (const std::string& name :
       std::vector<std::string>{"..", ".", "", "/etc", "a/b", "../a", std::string(256, 'x')})
    EXPECT_FALSE(manifest_of({{1, Kind::kFile, name}})) << name;
  EXPECT_TRUE(manifest_of({{1, Kind::kFile, "..."}, {1, Kind::kFile, std::string(255, 'x')}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kLink, "a"}, {2, Kind::kFile, "passwd"}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kLink, "a"}, {1, Kind::kFolder, "a"}}));
  EXPECT_FALSE(
      manifest_of({{1, Kind::kLink, "a"}, {1, Kind::kFile, "b"}, {1, Kind::kFolder, "a"}}));
  EXPECT_FALSE(manifest_of({{0, Kind::kFolder, "beside"}}));
  EXPECT_FALSE(manifest_of({{2, Kind::kFile, "orphan"}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kFile, "inner"}}, Kind::kFile));
  EXPECT_FALSE(
      manifest_of({{1, Kind::kFile, "a"}, {1, Kind::kLink, "b"}, {1, Kind::kHardLink, "c"}}));
}

TEST(Manifest, OnlyASetsWaysMayBeLinks) {
  EXPECT_TRUE(manifest_of({{1, Kind::kLinkedWay, "a"}, {2, Kind::kFile, "b"}}, Kind::kWay));
  EXPECT_FALSE(manifest_of({{1, Kind::kLinkedWay, "a"}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kFolder, "a"}, {2, Kind::kLinkedWay, "b"}}, Kind::kWay));
}

TEST(Manifest, EveryFlippedBitAndEveryCutIsDamage) {
  const std::string sound = manifest_of(each_kind())->encoded();
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string text = sound;
    text[bit / 8] = static_cast<char>(text[bit / 8] ^ 1 << bit % 8);
    EXPECT_FALSE(Manifest::parse(text) || Manifest::parse(sound.substr(0, bit / 8))) << bit;
  }
}

TEST(Manifest, TheLimitsAreExact) {
  std::vector<Item> deep, wide;
  while (deep.size() < 256) deep.push_back({deep.size() + 1, Kind::kFolder, "a"});
  while (wide.size() < 1'000'000)
    wide.push_back({1, Kind::kFolder, std::to_string(1'000'000 + wide.size())});
  EXPECT_TRUE(manifest_of(deep) && manifest_of(wide));
  deep.push_back({257, Kind::kFile, "a"});
  wide.push_back({1, Kind::kFile, "a"});
  EXPECT_FALSE(manifest_of(deep) || manifest_of(wide));
}

TEST(Manifest, SizesCannotWrap) {
  EXPECT_FALSE(manifest_of({{1, Kind::kFile, "a", UINT64_MAX - 9}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kFile, "a", 5, {{0, 6}}}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kFile, "a", 5, {{0, 4}, {1, 5}}}}));
  EXPECT_FALSE(manifest_of({{1, Kind::kFile, "a", 5, {{4, 1}}}}));
}

}  // namespace
}  // namespace sheaf::test
