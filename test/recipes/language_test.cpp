// Names, handles, queries, and the Lua that recipes are written in.
#include <isl/version.h>

#include "recipes/command.h"
#include "test/support/compiled.h"
#include "test/support/kernels.h"
#include "test/support/programs.h"

namespace floe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr auto kTwoNests = R"(void two(int n, double A[n][n], double B[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) A[i][j] += 1;
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++) B[i][k] += A[i][k];
})";

TEST(Names, AnAmbiguousOneListsTheCandidates) {
  EXPECT_THAT(compile(kPipeline, R"(reverse("i"))"), IsRefusedWith({recipe_line(1), R"("S0.i" or "S1.i")"}));
}

TEST(Names, AnUnknownOneGetsTheNearest) {
  EXPECT_THAT(compile(kProduct, R"(tile("i", 4) reverse("iii"))"),
              IsRefusedWith({"no loop iii", R"(mean "ii")"}));
  EXPECT_THAT(compile(kTwoNests, R"(reverse("S0.k"))"), IsRefusedWith({"no loop k around S0", R"("S0.j")"}));
  EXPECT_THAT(compile(kTwoNests, R"(reverse("S7.i"))"), IsRefusedWith({"no statement S7", R"("S1")"}));
}

TEST(Names, MeanAllPiecesWhileAHandlePicksOne) {
  constexpr auto kSplit = R"(local low, high = split("j", "j < 4") )";
  constexpr auto kPrint = " print(low.is_descending, high.is_descending)";
  EXPECT_THAT(compile(kSweep, std::string(kSplit) + "reverse('j')" + kPrint), Prints("true\ttrue"));
  EXPECT_THAT(compile(kSweep, std::string(kSplit) + "reverse(high)" + kPrint), Prints("false\ttrue"));
}

TEST(Names, OfBothLoopsStillMeanTheFusedOne) {
  EXPECT_THAT(compile(kTwoNests, R"(fuse("S0.i", "S1.i")
                                    local joined = fuse("j", "k")
                                    print(reverse("S1.k") == reverse("S0.j"), reverse("k").name, #loops()))"),
              Prints("true\tj\t2"));
}

TEST(Names, InASkewAreLookedUpAroundTheLoop) {
  EXPECT_THAT(compile(kTwoNests, R"(skew("k", {i = 1}) print(statements()[2].transform))"),
              Prints("{ S1[i, k] -> [(i), (i + k)] }"));
}

TEST(Handles, FollowTheirLoopThroughLaterCommands) {
  EXPECT_THAT(compile(kProduct, R"(local j = loops()[2]
                                   tile({"i", "j"}, {4, 4}) permute{"k", "j"} peel(j, 1) skew(j, {i = 1}, "d")
                                   print(j, j.depth, #j.pieces, j.parent, j.is_innermost, j.line))"),
              Prints("d\t5\t2\tk\ttrue\t3"));
}

TEST(Handles, WhenStaleNameTheLineThatRemovedTheirLoop) {
  EXPECT_THAT(compile(kProduct, R"(local ii
                                   try(function() ii = tile("i", 4) error("undo") end)
                                   tile("j", 4)
                                   reverse(ii))"),
              IsRefusedWith({recipe_line(4), "the loop ii no longer exists", "line 2 removed it"}));
}

TEST(Handles, OfAnEmptyPieceHaveNoPieces) {
  constexpr auto kSplit = R"(local none = split("j", "j < 0") )";
  EXPECT_THAT(compile(kSweep, std::string(kSplit) + "print(#none.pieces)"), Prints("0"));
  EXPECT_THAT(compile(kSweep, std::string(kSplit) + "vectorize((tile(none, 4)))"), RunsLikeSource());
}

TEST(Handles, JoinStringsAsTheirNames) {
  EXPECT_THAT(compile(kSweep, "print(statements()[1] .. '.' .. loops()[2])"), Prints("S0.j"));
}

TEST(Queries, ShowACopyWithTheElementThatItHolds) {
  EXPECT_THAT(
      compile(kProduct, "datacopy('B', 'j') print(statements('k')[1].text, footprint('B_copy', 'k').bytes)"),
      Prints("C[i][j] += A[i][k] * B_copy(B[k][j]);\t8"));
}

TEST(Handles, RefuseAnUnknownField) {
  EXPECT_THAT(compile(kSweep, "print(loops()[1].dept)"), IsRefusedWith({R"(mean "depth")"}));
}

TEST(Queries, ListLoopsAndStatements) {
  EXPECT_THAT(compile(kTwoNests, R"(local s = statements("S1.i")[1]
                                    print(#loops(), loops("S1.i")[1], loops()[3].full_name, #statements())
                                    print(s, s.text, s.line, s.loops[2], s.space))"),
              Prints("4\tk\tS1.i\t2\n"
                     "S1\tB[i][k] += A[i][k];\t5\tk\t[n] -> { S1[i, k] : 0 <= i < n and 0 <= k < n }"));
}

TEST(Queries, ListAccessesAndArrays) {
  EXPECT_THAT(compile(kPipeline, R"(for _, a in ipairs(accesses("S0")) do print(a.text, a.writes, a.cells) end
                                    local x = arrays("S0.i")[1]
                                    print(#accesses("S1.i"), #arrays(), x.rank, x.element_bytes))")
                  .printed,
              AllOf(HasSubstr("y[i]\ttrue\t{ S0[i] -> y[i] }\n"),
                    HasSubstr("x[i]\tfalse\t{ S0[i] -> x[i] }\n"), HasSubstr("3\t3\t1\t8\n")));
}

TEST(Queries, GiveDistancesInTheLoopsAsTheyStand) {
  EXPECT_THAT(compile(kSweep, R"(local d = dependences()[1]
                                 print(d.kind, d.array, d.source, d.sink, table.concat(d.distances, " "))
                                 print(table.concat(d.directions, " "), #dependences("i"), #dependences("j"))
                                 skew("j", {i = 1})
                                 print(table.concat(dependences()[1].distances, " ")))"),
              Prints("flow\tA\tS0\tS0\t1 -1\n< >\t1\t0\n1 0"));
  EXPECT_THAT(compile(kProduct, R"(local d = dependences("k")[1]
                                   print(d.distances[3], d.directions[3], d.is_reduction))"),
              Prints("false\t<\ttrue"));
}

TEST(Queries, MeasureAFootprintWhereItIsConstant) {
  EXPECT_THAT(compile(kProduct, R"(local _, jj = tile({"i", "j"}, {4, 8})
                                   local c, a = footprint("C", jj), footprint("A", jj)
                                   print(c.extents[1], c.extents[2], c.bytes, a.extents[1], a.extents[2], a.bytes))"),
              Prints("4\t8\t256\t4\tfalse\tnil"));
  EXPECT_THAT(compile(kProduct, R"(footprint("c"))"), IsRefusedWith({R"(mean "C")"}));
}

TEST(Queries, TellWhichLoopsAreParallel) {
  EXPECT_THAT(
      compile(kProduct, R"(print(is_parallel("i"), is_parallel("k")) reassociate() print(is_parallel("k")))"),
      Prints("true\tfalse\ntrue"));
}

TEST(Queries, DescribeTheMachine) {
  constexpr auto kRecipe = "local m = machine() print(m.vector_bytes, m.vector_registers, m.l2_bytes)";
  EXPECT_THAT(compile(kSweep, kRecipe, {.cpu = "avx512"}), Prints("64\t32\t1048576"));
  EXPECT_THAT(
      compile(kSweep, "local m = machine() print(m.cores > 0, m.l1_bytes <= m.l2_bytes)", {.cpu = "native"}),
      Prints("true\ttrue"));
}

TEST(Queries, LeaveTheFileAsItIs) {
  const Compiled result = compile(kSweep, R"(show() dependences() param("size", 1))");
  EXPECT_EQ(result.code, kSweep);
  EXPECT_THAT(result.printed, AllOf(HasSubstr("for i  [sequential]"), HasSubstr("for j  [parallel]"),
                                    HasSubstr("(i: 1, j: -1)")));
}

TEST(Try, KeepsWhatSucceeds) {
  EXPECT_THAT(compile(kProduct, R"(print(try(tile, {"i", "j"}, {4, 4})) print(#loops()))"),
              Prints("true\tii\tjj\n5"));
}

TEST(Try, UndoesAllOfWhatFails) {
  const Compiled result = compile(kSweep, R"(print(try(function()
                                               unroll("j", 2)
                                               permute{"j", "i"}
                                             end)))");
  EXPECT_THAT(result, Prints("false\trecipe.lua:3: permute would read A[1][1] before it is written"));
  EXPECT_EQ(result.code, kSweep);
}

TEST(Refusals, KeepTheirWitnessWhenCaughtAndRaisedAgain) {
  for (const char* again : {"error(message)", "error(message, 0)", "assert(ok, message)"})
    EXPECT_THAT(compile(kSweep, std::string("local ok, message = pcall(permute, {'j', 'i'})\n") + again),
                IsRefusedWith({recipe_line(1), source_line(4), "(i=2, j=0)"}));
}

TEST(Refusals, PointIntoTheRecipesOwnFunctions) {
  EXPECT_THAT(compile(kSweep, "local function pack()\n  return datacopy('A', 'q')\nend\npack()"),
              IsRefusedWith({recipe_line(2), "no loop q"}));
}

TEST(Arguments, AreCheckedAgainstTheDeclaration) {
  const std::vector<std::pair<std::string, Evidence>> mistakes = {
      {"tile('i')", {"sizes must be an integer, not nil", "help: tile({loops}, {sizes} [, {names}])"}},
      {"reverse(i)", {"must be a loop's name or handle, not nil"}},
      {"reverse('i', 'j')", {"at most 1 argument, not 2"}},
      {"unroll('i', 2.5)", {"must be an integer, not 2.5"}},
      {"unroll('i', 1 << 32 | 2)", {"must be between 1 and"}},
      {"unroll('i', 2, {jam = 0})", {"true or false"}},
      {"parallel('j', {shedule = 'static'})", {"no option shedule", R"(mean "schedule")"}},
      {"permute{'i', nil, 'j'}", {"without gaps"}},
      {"permute{}", {"one or more"}},
      {"skew('j', {'i'})", {"such as {i = 1}"}},
      {"reverse(statements()[1])", {"not the statement S0"}},
      {"local t = {} t[1] = t permute(t)", {"not a table"}},
      {"try(3)", {"must be a function"}},
  };
  for (const auto& [recipe, evidence] : mistakes)
    EXPECT_THAT(compile(kSweep, recipe), AllOf(IsRefusedWith(evidence), IsRefusedWith({recipe_line(1)})));
}

TEST(Lua, AMisspeltCommandGetsTheNearest) {
  EXPECT_THAT(compile(kSweep, "\nvectorise('j')"),
              IsRefusedWith({recipe_line(2), "no command vectorise", R"(mean "vectorize")"}));
}

TEST(Lua, ErrorsHaveTheirLine) {
  EXPECT_THAT(compile(kSweep, "\n\ntile('i', 4))"), IsRefusedWith({recipe_line(3), "near ')'"}));
  EXPECT_THAT(compile(kSweep, "\nlocal x = 1 + {}"), IsRefusedWith({recipe_line(2), "arithmetic"}));
  EXPECT_THAT(compile(kSweep, "\nerror({})"), IsRefusedWith({recipe_line(2), "table"}));
}

TEST(Lua, ReadsFilesFromWindowsButNoBytecode) {
  EXPECT_THAT(compile(kSweep, "\xEF\xBB\xBFprint(1)\r\nreverse('q')\r\n"),
              IsRefusedWith({recipe_line(2), "loop q"}));
  EXPECT_THAT(compile(kSweep, "\x1BLua"), IsRefusedWith({"binary chunk"}));
  EXPECT_THAT(compile(kSweep, "print((load(string.dump(function() end))), load('return 1')())"),
              Prints("nil\t1"));
}

TEST(Lua, IsDeterministic) {
  EXPECT_THAT(compile(kSweep, R"(local t, keys = {z = 1, a = 2, m = 3, 4, [9] = 5}, {}
                                 for key in pairs(t) do keys[#keys + 1] = key end
                                 for key in next, t do keys[#keys + 1] = key end
                                 print(table.concat(keys), os, io))"),
              Prints("19amz19amz\tnil\tnil"));
  constexpr auto kDice = "print(math.random(1 << 40))";
  EXPECT_EQ(compile(kSweep, kDice).printed, compile(kSweep, kDice).printed);
}

TEST(Lua, ARunawayIsStopped) {
  EXPECT_THAT(compile(kSweep, "local function spin() while true do end end xpcall(spin, spin)"),
              IsRefusedWith({"does not seem to end"}));
  EXPECT_THAT(compile(kSweep, "setmetatable({}, {__gc = print})"), IsRefusedWith({recipe_line(1), "__gc"}));
  EXPECT_THAT(compile(kSweep, "while true do tile('i', 1) end"), IsRefusedWith({"48 deep"}));
  EXPECT_THAT(compile(kSweep, "\nwhile true do pcall(function() while true do end end) end"),
              IsRefusedWith({recipe_line(2), "does not seem to end"}));
  EXPECT_THAT(compile(kSweep, "while true do loops() end"), IsRefusedWith({"does not seem to end"}));
  EXPECT_THAT(compile(kSweep, "local s = 'x' while true do s = s .. s end"), IsRefusedWith({"MB of memory"}));
  EXPECT_THAT(compile(kSweep, "local function f() return 1 + f() end f()"),
              IsRefusedWith({"stack overflow"}));
  EXPECT_THAT(compile(kSweep, "local function f() assert(try(f)) end f()"),
              IsRefusedWith({"stack overflow"}));
}

TEST(Reference, HasEveryCommandAndOption) {
  std::string reference;
  for (const std::string& page : entries_of("docs")) reference += read_file(FLOE_SOURCE_DIR "/" + page);
  for (const Command& command : all_commands())
    EXPECT_THAT(reference, HasSubstr("`" + signature_of(command) + "`"));
}

TEST(Linking, FindsTheSystemsIslAndNotPollys) { EXPECT_THAT(isl_version(), Not(HasSubstr("IMath"))); }

}  // namespace
}  // namespace floe::test
