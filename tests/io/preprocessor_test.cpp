#include "io/sample.hpp"

namespace nbtwin::test {
namespace {

class Preprocessor : public Sample {
 protected:
  /// The charge of the first atom, when `before` precedes the topology and the charge is `text`.
  double charge(const std::string& before, const std::string& text) {
    const std::string clean = top;
    top = before + "\n" + replaced(top, "1 A 1 RES X 1", "1 A 1 RES X 1 " + text);
    const double result = load().system.charges[0];
    top = clean;
    return result;
  }
};

TEST_F(Preprocessor, ExpandsWholeWords) {
  EXPECT_EQ(charge("#define Q 0.5", "Q"), 0.5);
  EXPECT_EQ(charge("  #  define\tQ   0.5 ; why", "-Q"), -0.5);
  EXPECT_EQ(charge("#define Q 0.5\n#define Q_2 0.25\n#define RE 9", "Q_2"), 0.25);
  EXPECT_EQ(charge("#define Q 0.5\n#define Q 0.75", "Q"), 0.75);
  EXPECT_EQ(charge("#define q-1.a 0.5", "q-1.a"), 0.5);
  EXPECT_EQ(charge("#define RES", "0.5"), 0.5);
}

TEST_F(Preprocessor, ExpandsInTheOrderOfDefinition) {
  EXPECT_EQ(charge("#define P Q\n#define Q 0.5", "P"), 0.5);
  // What is left is text, which ends the line; the charge is then the type's.
  EXPECT_EQ(charge("#define Q 0.5\n#define P Q", "P"), 0.1);
  EXPECT_EQ(charge("#define P Q\n#define Q P", "P"), 0.1);
}

TEST_F(Preprocessor, AnUndefinedMacroGetsANote) {
  top = "#define Q 0.5\n#undef Q\n" + replaced(top, "1 A 1 RES X 1", "1 A 1 RES X 1 Q");
  EXPECT_THAT(load().notes, ElementsAre(HasSubstr("a.top:11: 'Q' is not a number")));
}

TEST_F(Preprocessor, NestsConditions) {
  const std::string choose =
      "#ifdef OUTER\n#ifndef INNER\n#define Q 1\n#else\n#define Q 2\n#endif\n"
      "#else\n#ifdef INNER\n#define Q 3\n#else ; neither\n#define Q 4\n#endif\n#endif ; OUTER\n"
      "#ifdef NEVER\n#include \"absent.itp\"\n#pragma\n[ nonsense ]\n#endif";
  EXPECT_EQ(charge("#define OUTER\n" + choose, "Q"), 1);
  EXPECT_EQ(charge("#define OUTER\n#define INNER\n" + choose, "Q"), 2);
  EXPECT_EQ(charge("#define OUTER\n#define INNER\n#undef OUTER\n" + choose, "Q"), 3);
  EXPECT_EQ(charge(choose, "Q"), 4);
}

TEST_F(Preprocessor, TakesMacrosFromTheMdp) {
  mdp = "define = -DQ=0.5   -DFLAG -DUNUSED\n";
  EXPECT_EQ(charge("#ifndef FLAG\n#define Q 9\n#endif", "Q"), 0.5);
  EXPECT_THAT(load().notes,
              Contains(HasSubstr("a.mdp:1: the topology never uses the macro 'UNUSED'")));
}

TEST_F(Preprocessor, JoinsContinuedLinesAndSkipsTextBeforeTheFirstSection) {
  EXPECT_EQ(charge("*** A banner, 2024 ***", "\\\n\\  \n0.5"), 0.5);
  add_to_molecule("[ bonds ]\n1 2 ; as in grompp, this comment goes on \\\n2 3\n3 4");
  EXPECT_EQ(exclusions(), (Links{{0, 1}, {2, 3}}));
}

TEST_F(Preprocessor, LooksBesideTheIncludingFileThenInTheDirectories) {
  const std::string include = "#include \"ff/outer.itp\" ; first";
  folder.write("ff/outer.itp", "#include <q.itp>");
  folder.write("given/q.itp", "#define Q 1");
  include_directories = {folder / "given"};
  EXPECT_EQ(charge(include, "Q"), 1);
  folder.write("named/q.itp", "#define Q 2");
  mdp = "include = -I" + (folder / "absent").string() + " -I../named\n";
  EXPECT_EQ(charge(include, "Q"), 2);
  folder.write("ff/q.itp", "#define Q 3");
  EXPECT_EQ(charge(include, "Q"), 3);
}

TEST_F(Preprocessor, ASectionContinuesThroughAnInclude) {
  folder.write("more.itp", "2 3");
  add_to_molecule("[ bonds ]\n1 2\n#include \"more.itp\"\n3 4");
  EXPECT_EQ(exclusions(), (Links{{0, 1}, {1, 2}, {2, 3}}));
  folder.write("more.itp", "\n2 9");
  EXPECT_THAT(error(), HasSubstr("more.itp:2: atom 9"));
}

TEST_F(Preprocessor, ACycleIsAnErrorUnlessItIsGuarded) {
  folder.write("one.itp", "#ifndef Q\n#define Q 0.5\n#include \"two.itp\"\n#endif\n");
  folder.write("two.itp", "#include \"./one.itp\"\n");
  EXPECT_EQ(charge("#include \"one.itp\"", "Q"), 0.5);
  folder.write("one.itp", "#include \"two.itp\"\n");
  top = "#include \"one.itp\"\n" + top;
  EXPECT_THAT(error(), HasSubstr(".itp:1: an include cycle"));
}

TEST_F(Preprocessor, RefusesGrowthPastItsLimits) {
  std::string doubling;
  for (int i = 0; i < 70; ++i) {
    const std::string name = std::string("M").append(std::to_string(i));
    const std::string next = std::string("M").append(std::to_string(i + 1));
    doubling.append("#define ").append(name).append(" " + next).append(" " + next).append("\n");
    folder.write(name, "#include \"" + next + "\"\n");
  }
  folder.write("M70", "");
  std::string many;
  for (int i = 0; i < 400; ++i) many += "#include \"M70\"\n";
  folder.write("many", many);
  const auto first = [&](const std::string& text, const std::string& message) {
    return Refusal{top, text + "\n" + top, message};
  };
  expect_refusals(top, {first(doubling + "M0", "a.top:71: macros or continuations make the line"),
                        first("#include \"M0\"", "includes nest deeper than the limit of 64"),
                        first(replaced(many, "M70", "many"), "more includes than the limit"),
                        first(std::string(1'048'577, ';'), "a.top:1: the line is longer")});
  EXPECT_EQ(charge(std::string(1'048'576, ';'), "0.5"), 0.5);
}

TEST_F(Preprocessor, NamesTheLineAndTheCause) {
  expect_refusals(top,
                  {
                      {"A chain", "#include \"absent.itp\"",
                       "a.top:15: cannot find the include file 'absent.itp' in"},
                      {"A chain", "#include absent.itp", "a.top:15: #include needs a file"},
                      {"A chain", "#if 1", "a.top:15: '#if 1' is not one of"},
                      {"A chain", "#error " + std::string(300, 'a') + "; z",
                       "a.top:15: #error " + std::string(300, 'a') + "; z"},
                      {"A chain", "#include \"" + std::string(200, 'a') + ".itp\"", "aa.itp' in"},
                      {"A chain", "#endif", "a.top:15: #endif without #ifdef"},
                      {"A chain", "#ifdef", "a.top:15: #ifdef needs a name"},
                      {"A chain", "#define", "a.top:15: #define needs a name"},
                  });
}

}  // namespace
}  // namespace nbtwin::test
