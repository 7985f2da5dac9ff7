// A thread-per-request program that keeps its own connection class and its own transactions. It
// caches each user under an id and under an email address.

#include "support/temp_dir.hpp"
#include "thread_per_request/connection.hpp"

#include <serial_router/serial_router.hpp>

#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace sr = serial_router;

struct User {
    long id = 0;
    std::string email;

    bool operator==(const User&) const = default;
};

/// One router serves both kinds of key.
enum class Column { id, email };
using Lookup = std::pair<Column, std::string>;

Lookup by_id(long id) {
    return {Column::id, std::to_string(id)};
}

Lookup by_email(const std::string& email) {
    return {Column::email, email};
}

/// A Store that only reads. It does not declare `thread_safe`, so each worker gets its own.
struct Users {
    using value_type = User;

    std::optional<User> load(const Lookup& lookup) {
        const std::vector<std::string> row = connection.run(
            lookup.first == Column::id ? "SELECT id, email FROM users WHERE id = ?"
                                       : "SELECT id, email FROM users WHERE email = ?",
            {lookup.second});
        return row.empty() ? std::nullopt : std::optional{User{std::stol(row[0]), row[1]}};
    }

    Connection connection;
};

using Cache = sr::MemoryCache<Lookup, User>;
using Router = sr::SerialRouter<Lookup, Users, Cache>;

long sign_up(Router& router, Connection& connection, const std::string& email) {
    connection.run("BEGIN IMMEDIATE");
    const long id =
        std::stol(connection.run("INSERT INTO users (email) VALUES (?) RETURNING id", {email})[0]);
    // "No such user" may be cached under either key.
    auto guard = router.begin_write({by_id(id), by_email(email)});
    connection.run("COMMIT");
    guard.committed();
    return id;
}

void change_email(Router& router, Connection& connection, long id, const std::string& email) {
    connection.run("BEGIN IMMEDIATE");
    const std::string old_email =
        connection.run("SELECT email FROM users WHERE id = ?", {std::to_string(id)}).at(0);
    connection.run("UPDATE users SET email = ? WHERE id = ?", {email, std::to_string(id)});
    auto guard = router.begin_write({by_id(id), by_email(old_email), by_email(email)});
    connection.run("COMMIT"); // If this throws, the guard keeps all three uncached for a while.
    guard.committed();
}

/// Each lookup is cached before the write that changes it.
User handle_request(Router& router, const std::string& path, const std::string& name) {
    const auto expect = [&router](const Lookup& lookup, const std::optional<User>& expected) {
        if (router.get(lookup) != expected) {
            throw std::runtime_error{"a lookup was stale"};
        }
    };
    Connection connection{path};
    const std::string home = name + "@home.example";
    const std::string work = name + "@work.example";
    expect(by_email(home), std::nullopt);
    expect(by_email(work), std::nullopt);

    const long id = sign_up(router, connection, home);
    expect(by_id(id), User{id, home});
    expect(by_email(home), User{id, home});

    change_email(router, connection, id, work);
    expect(by_email(home), std::nullopt);
    expect(by_email(work), User{id, work});
    expect(by_id(id), User{id, work});
    return router.get(by_id(id)).value();
}

} // namespace

int main() try {
    const support::TempDir directory;
    const std::string path = directory.file("users.db");
    Connection set_up{path};
    set_up.run("PRAGMA journal_mode = WAL");
    set_up.run("CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE)");

    Router router{sr::per_worker([path] { return Users{Connection{path}}; }), Cache{}};

    std::vector<std::future<User>> requests;
    for (const char* name : {"ann", "bob", "cho", "dev"}) {
        requests.push_back(
            std::async(std::launch::async, handle_request, std::ref(router), path, name));
    }
    for (std::future<User>& request : requests) {
        const User user = request.get();
        std::cout << "User " << user.id << " is now " << user.email << '\n';
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::cerr << "thread_per_request: " << error.what() << '\n';
    return EXIT_FAILURE;
}
