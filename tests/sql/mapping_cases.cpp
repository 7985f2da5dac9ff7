#include "sql/database.hpp"

#include <cstdint>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <tuple>

namespace sql_test {

enum class Shelf : std::uint8_t { low, high = 200 };

struct Product {
    long id = 0;
    std::string name;
    std::optional<double> weight;
    bool sold = false;
    Shelf shelf = Shelf::low;
    std::vector<std::byte> picture;

    friend bool operator==(const Product&, const Product&) = default;
};
BOOST_DESCRIBE_STRUCT(Product, (), (id, name, weight, sold, shelf, picture))

struct Place {
    std::string city;
    int lane = 0;
};
BOOST_DESCRIBE_STRUCT(Place, (), (city, lane))

struct Cents {
    std::int64_t amount = 0;
};

} // namespace sql_test

template <>
struct serial_router::SqlColumn<sql_test::Cents> {
    static SqlValue to_sql(const sql_test::Cents& cents) { return cents.amount; }
    static sql_test::Cents from_sql(const SqlValue& value) {
        return {SqlColumn<std::int64_t>::from_sql(value)};
    }
};

namespace sql_test {

TEST_CASE_METHOD(Fixture, "a described struct comes back as it was saved") {
    auto products = create_items<long, Product>(
        "id BIGINT PRIMARY KEY, name TEXT, weight DOUBLE PRECISION, sold BOOLEAN, shelf SMALLINT,"
        "picture " +
            database().blob_type,
        {"id"}, {});
    const Product plain{1, "", std::nullopt, false, Shelf::low, {}};
    const Product awkward{1,           "'); DROP TABLE items; -- \\ ? $1 \"é😀",
                          0.1 + 0.2,   true,
                          Shelf::high, {std::byte{0}, std::byte{'\\'}, std::byte{0xFF}}};
    for (const Product& product : {awkward, plain, awkward}) {
        products.save(1, product);
        CHECK(products.load(1) == product);
        products.erase(1);
        products.modify(1, [&](const auto&) { return product; });
        CHECK(products.load(1) == product);
    }
    check_error([&] { products.save(2, plain); }, Kind::mismatch, "differs from the key");
    CHECK(products.load(2) == std::nullopt);
}

TEST_CASE_METHOD(Fixture, "a string holds any bytes in a blob column") {
    auto items =
        create_items<long, std::string>("id BIGINT PRIMARY KEY, content " + database().blob_type);
    const std::string bytes = std::string{"\\x41\0\xFF", 6} + std::string(2'000'000, '\xFE');
    items.save(1, bytes);
    CHECK((items.load(1) == bytes));
}

TEST_CASE_METHOD(Fixture,
                 "numbers and text beside a blob keep their values, for a repeated key too") {
    using Row = std::tuple<std::string, short, int, long, bool, std::string, std::optional<int>>;
    stock.run_script("CREATE TABLE items (id BIGINT PRIMARY KEY, a " + database().blob_type +
                     ", b SMALLINT, c INTEGER, d BIGINT, e BOOLEAN, f VARCHAR(40), g INTEGER)");
    sr::SqlStore<long, Row> items{
        stock, {.name = "items", .key = {"id"}, .columns = {"a", "b", "c", "d", "e", "f", "g"}}};
    const std::string text(30, 'x');
    const Row low{"", -32'768, -2, std::numeric_limits<long>::min(), false, "", std::nullopt};
    const Row high{text + '\0', 255, 65'536, std::numeric_limits<long>::max(), true, text, -129};
    items.save(-1, low);
    items.save(1, high);
    CHECK(items.load_many(std::vector{1L, -1L, 1L, 0L}) ==
          std::vector<std::optional<Row>>{high, low, high, std::nullopt});
}

TEST_CASE_METHOD(Fixture, "integers keep their extremes, and a user's type maps to a column") {
    auto items = create_items<long, Cents>("id BIGINT PRIMARY KEY, content BIGINT");
    for (const long number : {std::numeric_limits<long>::min(), std::numeric_limits<long>::max()}) {
        items.save(number, {number});
        CHECK(items.load(number).value().amount == number);
    }
}

TEST_CASE_METHOD(Fixture, "a composite key is a tuple or a described struct") {
    auto by_tuple = create_items<std::tuple<std::string, int>, int>(
        "city VARCHAR(9), lane INTEGER, content INTEGER, PRIMARY KEY (lane, city)",
        {"city", "lane"});
    by_tuple.save({"a1", 1}, 10);
    by_tuple.save({"a", 11}, 20);
    by_tuple.save({"a", 1}, 30);
    by_tuple.erase({"a", 1});

    const sr::SqlStore<Place, int> by_struct{stock, {.name = "items", .columns = {"content"}}};
    std::vector<Place> places{{"a", 11}, {"a", 1}, {"a1", 1}};
    std::vector<std::optional<int>> expected{20, std::nullopt, 10};
    for (int lane = 100; lane < 700; ++lane) {
        places.push_back({"a", lane});
        expected.emplace_back();
    }
    CHECK(by_struct.load_many(places) == expected);
}

TEST_CASE_METHOD(Fixture, "load_many answers in order, for any number of keys") {
    stock.transact([](sr::SqlTransaction& transaction) {
        for (int sku = 0; sku < 1200; sku += 3) {
            transaction.execute("INSERT INTO stock VALUES (?, ?)", sku, sku + 1);
        }
    });
    for (const std::size_t count : {0U, 1U, 2U, 3U, 255U, 512U, 513U, 1200U}) {
        std::vector<long> skus(count);
        std::iota(skus.rbegin(), skus.rend(), 0);
        std::vector<std::optional<int>> expected;
        expected.reserve(count);
        for (const long sku : skus) {
            expected.push_back(sku % 3 == 0 ? std::optional{static_cast<int>(sku + 1)}
                                            : std::nullopt);
        }
        CHECK(stock.load_many(skus) == expected);
    }
}

TEST_CASE_METHOD(Fixture, "names are quoted, whatever they hold") {
    const std::string quote{database().quote};
    const auto quoted = [&](const std::string& name) { return quote + name + quote; };
    stock.run_script("CREATE TABLE " + quoted("Odd" + quote + quote + "; ?") + " (" +
                     quoted("select") + " INTEGER PRIMARY KEY, " + quoted("a 'b' $1") +
                     " INTEGER)");
    Stock odd{stock, {.name = "Odd" + quote + "; ?", .key = {"select"}, .columns = {"a 'b' $1"}}};
    odd.save(1, 5);
    odd.modify(1, add(1));
    CHECK(odd.load(1) == 6);
    odd.erase(1);
    CHECK(odd.load(1) == std::nullopt);
}

TEST_CASE_METHOD(Fixture, "columns outside the mapping keep their values") {
    auto items =
        create_items<long, int>("id BIGINT PRIMARY KEY, content INTEGER, owner TEXT NOT NULL");
    items.execute("INSERT INTO items VALUES (1, 1, 'ann')");
    for (const int content : {2, 2, 3}) {
        items.save(1, content);
    }
    items.modify(1, add(1));
    CHECK(items.query<std::tuple<int, std::string>>("SELECT content, owner FROM items") ==
          std::vector{std::tuple<int, std::string>{4, "ann"}});
    check_error([&] { items.save(2, 1); }, Kind::constraint, "owner");
}

TEST_CASE_METHOD(Fixture, "a value may be nothing but its key") {
    auto items = create_items<long, int>("id BIGINT PRIMARY KEY", {"id"}, {"id"});
    items.save(4, 4);
    items.save(4, 4);
    CHECK(items.query<int>("SELECT id FROM items") == std::vector{4});
}

TEST_CASE_METHOD(Fixture, "a stored value that does not fit its type names its column") {
    auto items = create_items<long, int>("id BIGINT PRIMARY KEY, content BIGINT, label TEXT");
    items.execute("INSERT INTO items VALUES (1, 3000000000, '12x'), (2, NULL, '1.5')");
    check_error([&] { (void)items.load(1); }, Kind::mismatch, "items.content: 3000000000 does not");
    check_error([&] { (void)items.load(2); }, Kind::mismatch, "NULL needs a std::optional");
    check_error([&] { items.modify(2, add(1)); }, Kind::mismatch, "items.content");

    const Stock labels{stock, {.name = "items", .key = {"id"}, .columns = {"label"}}};
    check_error([&] { (void)labels.load(1); }, Kind::mismatch, "items.label");
    check_error([&] { (void)labels.load(2); }, Kind::mismatch, "items.label");
    check_error([&] { items.query<unsigned>("SELECT -1"); }, Kind::mismatch, "column 1: -1");
    check_error([&] { items.query<float>("SELECT 1e300"); }, Kind::mismatch, "a float");
    check_error([&] { items.query<int>("SELECT 1, 2"); }, Kind::mismatch, "gives 2 columns");
    CHECK(items.query_one<int>("SELECT 700.00") == 700);

    items.save(2, 5);
    CHECK(items.load(2) == 5);
}

TEST_CASE_METHOD(Fixture, "a missing table or column is named, and may be created later") {
    Stock later{stock, {.name = "items", .key = {"id"}, .columns = {"content"}}};
    check_error([&] { (void)later.load(1); }, Kind::other, "items");
    check_error([&] { later.save(1, 1); }, Kind::other, "items");
    stock.run_script("CREATE TABLE items (id BIGINT PRIMARY KEY)");
    check_error([&] { (void)later.load(1); }, Kind::other, "content");
    check_error([&] { later.modify(1, add(1)); }, Kind::other, "content");
    stock.run_script("ALTER TABLE items ADD content INTEGER");
    later.save(1, 1);
    CHECK(later.load(1) == 1);
}

TEST_CASE_METHOD(Fixture, "a mapping that makes no sense is refused at once") {
    const auto check_refused = [&](const sr::SqlTable& table, const std::string& words) {
        CHECK_THROWS_AS((Stock{stock, table}), std::invalid_argument);
        CHECK_THROWS_WITH((Stock{stock, table}), ContainsSubstring(words));
    };
    check_refused({.name = "stock", .columns = {"units"}}, "SqlTable::key names 0");
    check_refused({.name = "stock", .key = {"sku"}, .columns = {"a", "b"}}, "columns names 2");
    check_refused({.name = "", .key = {"sku"}, .columns = {"units"}}, "empty");
    CHECK_THROWS_WITH(database().open({.timeout = 0ms}), ContainsSubstring("must be positive"));
}

} // namespace sql_test
