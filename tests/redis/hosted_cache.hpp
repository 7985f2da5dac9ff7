#pragma once

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

#include <serial_router/adapters/redis.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace redis_tests {

namespace sr = serial_router;
namespace asio = boost::asio;
using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using sr::EventKind;
using sr::LeaseStatus;
using sr::detail::redis::EpochTrust;
using std::chrono::milliseconds;
using support::eventually;
using support::RedisServer;
using support::Traffic;

using TextCache = sr::RedisCache<std::string, std::string>;
using Claim = sr::Claim<std::string>;
using Fill = sr::Fill<std::string, std::string>;
using Found = std::optional<sr::Entry<std::string>>;

inline constexpr milliseconds never = milliseconds::max();

[[nodiscard]] inline Found hit(std::string value) {
    return sr::Entry<std::string>{std::move(value)};
}

[[nodiscard]] inline Claim claim(std::string key) {
    static std::atomic<std::uint64_t> serial = 0;
    return {std::move(key), {.router = 1, .serial = ++serial}};
}

/// The message of the `Exception` that `action` throws, or an empty one.
template <class Exception = sr::Error>
[[nodiscard]] std::string failure_of(const auto& action) {
    try {
        action();
    } catch (const Exception& error) {
        return error.what();
    }
    return {};
}

/// A cache named "test" with a router's part played by the test, on an executor of two threads.
class Hosted {
public:
    explicit Hosted(TextCache made, milliseconds timeout = never) : cache(std::move(made)) {
        cache.attach({pool_.get_executor(), 1h, timeout, [log = log_](const sr::Event& event) {
                          const std::lock_guard lock(log->mutex);
                          log->events.push_back(event);
                      }});
    }
    explicit Hosted(const std::string& url, milliseconds timeout = never)
        : Hosted(TextCache(url, "test"), timeout) {}
    Hosted(const Hosted&) = delete;
    Hosted& operator=(const Hosted&) = delete;

    /// Hangs if the cache leaves anything running.
    ~Hosted() {
        cache.detach();
        pool_.join();
    }

    template <class Result>
    std::future<Result> start(asio::awaitable<Result> call) {
        return asio::co_spawn(pool_, std::move(call), asio::use_future);
    }

    Found get(const std::string& key) { return start(cache.get_many({&key, 1})).get().at(0); }

    LeaseStatus lease(const Claim& claim, milliseconds ttl = 1h) {
        return start(cache.lease({&claim, 1}, ttl)).get().at(0).status;
    }

    bool fill(const Claim& claim, const std::string& value, milliseconds ttl = 1h) {
        const Fill fill{claim.key, claim.token, {value}, ttl};
        return start(cache.fill({&fill, 1})).get().at(0);
    }

    void mark(const Claim& claim, milliseconds ttl = 1h) {
        start(cache.mark({&claim, 1}, ttl)).get();
    }

    void unmark(const Claim& claim) { start(cache.unmark({&claim, 1})).get(); }
    void erase(const std::string& key) { start(cache.erase_many({&key, 1})).get(); }

    void put(const std::string& key, const std::string& value, milliseconds ttl = 1h) {
        const Claim own = claim(key);
        REQUIRE(lease(own) == LeaseStatus::granted);
        REQUIRE(fill(own, value, ttl));
    }

    /// What a router's write and the next read do.
    void replace(const std::string& key, const std::string& value) {
        const Claim own = claim(key);
        mark(own);
        unmark(own);
        put(key, value);
    }

    /// Why a read fails, or nothing if it works.
    [[nodiscard]] std::string failure() {
        return failure_of([&] { get("probe"); });
    }

    void await_up() {
        REQUIRE(eventually([&] { return failure().empty(); }));
    }

    [[nodiscard]] std::vector<std::string> events(EventKind kind) const {
        const std::lock_guard lock(log_->mutex);
        std::vector<std::string> messages;
        for (const sr::Event& event : log_->events) {
            if (event.kind == kind) {
                messages.push_back(event.message);
            }
        }
        return messages;
    }

    [[nodiscard]] std::string await_event(EventKind kind) const {
        REQUIRE(eventually([&] { return !events(kind).empty(); }));
        return events(kind).front();
    }

    [[nodiscard]] bool has_reported(const std::string& text) const {
        return std::ranges::any_of(events(EventKind::cache_error), [&](const std::string& message) {
            return message.find(text) != std::string::npos;
        });
    }

    TextCache cache;

private:
    struct Log {
        std::mutex mutex;
        std::vector<sr::Event> events;
    };

    std::shared_ptr<Log> log_ = std::make_shared<Log>();
    asio::thread_pool pool_{2};
};

/// How many times the server has run a command, within scripts too.
[[nodiscard]] inline int calls_of(const RedisServer& server, const std::string& command) {
    const std::string stats = server.cli({"INFO", "commandstats"});
    const std::string label = "cmdstat_" + command + ":calls=";
    const std::size_t at = stats.find(label);
    return at == std::string::npos ? 0 : std::stoi(stats.substr(at + label.size()));
}

/// Needs `--enable-debug-command yes`.
inline void change_replication_id(const RedisServer& server) {
    server.cli({"DEBUG", "CHANGE-REPL-ID"});
    std::this_thread::sleep_for(EpochTrust::term);
}

[[nodiscard]] inline bool every_key_expires(const RedisServer& server) {
    return server.cli({"EVAL",
                       "for _, key in ipairs(redis.call('KEYS', '*')) do "
                       "if redis.call('PTTL', key) == -1 then return 0 end end return 1",
                       "0"}) == "1";
}

} // namespace redis_tests
