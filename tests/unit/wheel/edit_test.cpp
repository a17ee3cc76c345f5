#include "wheel/edit.hpp"

#include "unit/wheel/fixture.hpp"
#include "wheel/verify.hpp"

namespace wheelyard::wheel {
namespace {

class EditWheel : public WheelTest {
 protected:
  Wheel requiring(const Strings& requirements) const {
    std::string metadata = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n";
    for (const std::string& requirement : requirements) metadata += "Requires-Dist: " + requirement + "\n";
    return Wheel(
        write(demo_files({{metadata_path, metadata + "\nA description.\n"}, {"demo-1.0.data/scripts/tool", "x"}})));
  }
};

TEST_F(EditWheel, TheNameTheFoldersAndTheMetadataChangeTogether) {
  const struct {
    MetadataEdit edit;
    std::string stem;
    std::string build;
  } table[] = {
      {{.version = "2.0.RC1"}, "demo-2.0rc1"},
      {{.local_version = "cu130"}, "demo-1.0+cu130"},
      {{.version = "2+old", .local_version = ""}, "demo-2"},
      {{.name = "Demo.Nightly"}, "demo_nightly-1.0"},
      {{.build_tag = "3a"}, "demo-1.0", "-3a"},
  };
  const Wheel input = requiring({});
  for (const auto& row : table) {
    SCOPED_TRACE(row.stem + row.build);
    const Wheel written(edit_wheel(input, row.edit, output_folder()));
    EXPECT_EQ(written.file_name(), row.stem + row.build + "-py3-none-any.whl");
    EXPECT_THAT(listed_by_python(written.path()), testing::Contains(row.stem + ".data/scripts/tool 755 2020"));
    EXPECT_EQ(written.metadata().body(), "A description.\n");
    EXPECT_EQ(written.wheel_file().get("Build"), row.edit.build_tag);
    EXPECT_EQ(verify(written), Strings{});

    const Wheel view = as_if_edited(input, row.edit);
    EXPECT_EQ(view.file_name(), written.file_name());
    EXPECT_THAT(view.files(), testing::UnorderedElementsAreArray(written.files()));
    EXPECT_EQ(view.metadata().to_string(), written.metadata().to_string());
    EXPECT_EQ(verify(view), Strings{});
  }
}

TEST_F(EditWheel, RequirementsAreRemovedAddedAndPinned) {
  const auto version = packaging::Version::parse;
  const struct {
    Strings before;
    MetadataEdit edit;
    Strings after;
  } table[] = {
      {{"nvidia_a==1", "torch", "NVIDIA-b"}, {.remove_requires = {"nvidia-*"}}, {"torch"}},
      {{"a"}, {.add_requires = {" b>=1 ", "a"}}, {"a", "b>=1"}},
      {{"a<2"}, {.remove_requires = {"a"}, .add_requires = {"a>=2"}}, {"a>=2"}},
      {{"torch>=2"}, {.pins = {{"torch", version("2.9+cpu")}}}, {"torch==2.9+cpu"}},
      // The project's requirements on itself.
      {{"demo[a]; extra == 'all'"}, {.name = "new"}, {"new[a]; extra == 'all'"}},
      {{"demo[a]==1.0"}, {.version = "2.0"}, {"demo[a]==2.0"}},
      {{"demo[a]>=1.0"}, {.version = "2.0"}, {"demo[a]>=1.0"}},
      {{"demo-tools==1.0"}, {.name = "new", .version = "2.0"}, {"demo-tools==1.0"}},
  };
  for (const auto& row : table) {
    EXPECT_EQ(as_if_edited(requiring(row.before), row.edit).metadata().get_all("Requires-Dist"), row.after);
  }
}

TEST_F(EditWheel, AnEditThatChangesNothingSaysSo) {
  const PlannedEdit plan = plan_edit(
      requiring({"a"}), {.version = "1.0", .build_tag = "", .remove_requires = {"b*"}, .add_requires = {"a"}});
  EXPECT_FALSE(plan.changes_anything);
  EXPECT_THAT(plan.unmatched_removals, ElementsAre("b*"));
  EXPECT_TRUE(plan_edit(requiring({"a"}), {.add_requires = {"b"}}).changes_anything);
}

TEST_F(EditWheel, AnInvalidValueIsBadUsage) {
  const MetadataEdit table[] = {{.name = "-demo"},        {.name = "a/b"},     {.version = "one"},
                                {.local_version = "a b"}, {.build_tag = "a1"}, {.build_tag = "1-2"},
                                {.add_requires = {"a >"}}};
  const Wheel input = requiring({});
  for (const MetadataEdit& edit : table) EXPECT_THROW(plan_edit(input, edit), UsageError) << &edit - table;
}

TEST_F(EditWheel, TheViewKeepsAFaultOfTheOriginalsRecord) {
  Files files = demo_files();
  files["demo/a.py"] = "tampered";
  EXPECT_THAT(verify(as_if_edited(Wheel(write(files)), {.version = "2"})),
              ElementsAre("RECORD has the wrong hash for demo/a.py"));
}

}  // namespace
}  // namespace wheelyard::wheel
