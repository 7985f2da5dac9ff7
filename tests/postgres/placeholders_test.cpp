#include <serial_router/adapters/detail/postgres/placeholders.hpp>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <random>
#include <string>

using serial_router::detail::number_placeholders;

TEST_CASE("only a ? outside strings, names and comments is a placeholder") {
    for (const std::string inert :
         {"'?'", "'a''?'", R"('\')", R"(E'\'?')", R"(e'a''\'?')", R"("?")", "-- ?\n",
          "/* /* ? */ ? */", "$$?$$", "$a$ $$ ? $1 $a$", "a$1", R"(date'\')"}) {
        CHECK(number_placeholders("?," + inert + ",?") == " $1 ," + inert + ", $2 ");
    }
}

TEST_CASE("a statement with numbered placeholders keeps its ? operators") {
    CHECK(number_placeholders("SELECT tags ? $1") == "SELECT tags ? $1");
}

TEST_CASE("numbering changes nothing but the placeholders, in any text") {
    constexpr std::array pieces{"?",   "'",  "\"", "E'", "\\", "$",
                                "$a$", "/*", "*/", "--", "\n", "a"};
    std::mt19937 random{1};
    for (int round = 0; round < 20'000; ++round) {
        std::string sql;
        for (auto length = random() % 10; length > 0; --length) {
            sql += pieces.at(random() % pieces.size());
        }
        std::string restored = number_placeholders(sql);
        for (std::size_t at = 0; (at = restored.find(" $", at)) != std::string::npos;) {
            restored.replace(at, 4, "?");
        }
        REQUIRE(restored == sql);
    }
}
