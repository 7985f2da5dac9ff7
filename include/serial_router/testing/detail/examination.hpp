#pragma once

#include <serial_router/entry.hpp>
#include <serial_router/testing/conformance_report.hpp>
#include <serial_router/testing/detail/adapter_host.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace serial_router::testing::detail {

/// Ends a clause, with the evidence against it.
class Refuted : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

inline void expect(bool holds, const std::string& evidence) {
    if (!holds) {
        throw Refuted(evidence);
    }
}

inline std::exception_ptr error_of(const std::function<void()>& action) {
    try {
        action();
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

template <class Exception>
bool is_a(const std::exception_ptr& error) {
    try {
        if (error) {
            std::rethrow_exception(error);
        }
        return false;
    } catch (const Exception&) {
        return true;
    } catch (...) {
        return false;
    }
}

inline std::string evidence_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const Refuted& refuted) {
        return refuted.what();
    } catch (const std::exception& other) {
        return std::string{"a call threw: "}.append(other.what());
    } catch (...) {
        return "a call threw";
    }
}

inline constexpr std::chrono::milliseconds short_ttl{20};
inline constexpr std::chrono::milliseconds long_ttl = std::chrono::hours{1};

/// Returns when whatever was given `ttl` by a call that has returned must be gone.
inline void outwait(std::chrono::milliseconds ttl) {
    constexpr std::chrono::milliseconds clock_granularity{20};
    std::this_thread::sleep_for(ttl + clock_granularity);
}

/// The checking of one adapter, clause by clause.
template <class Adapter, class Key, class Value>
class Examination {
public:
    using Row = std::optional<Value>;

    Examination(AdapterHost<Adapter>& host, const Samples<Key, Value>& samples,
                const ConformanceOptions& options)
        : host_(host), samples_(samples), options_(options) {
        if (!distinct(samples.keys) || !distinct(samples.values)) {
            throw std::invalid_argument("serial_router: sample keys and values must be distinct");
        }
    }

    /// Checks that `probe` comes to succeed, then runs `clauses`, which calls `clause`. `reset`
    /// runs before each clause and after the last.
    ConformanceReport run(const std::function<void(Caller)>& probe, std::function<void()> reset,
                          const std::function<void()>& clauses) {
        reset_ = std::move(reset);
        record("the adapter answers after attach", error_of([&] { await_answers(probe); }));
        if (report_.ok()) {
            clauses();
            error_of(reset_);
        }
        record("detach ends the adapter's work", error_of([&] {
                   expect(host_.detach(options_.patience), "its executor still has work");
               }));
        return std::move(report_);
    }

    void clause(const std::string& name, const std::function<void()>& check) {
        if (name.find(options_.only) != std::string::npos) {
            record(name, error_of([&] {
                       reset_();
                       check();
                   }));
        }
    }

    /// Each caller may have a connection of its own.
    void await_answers(const std::function<void(Caller)>& probe) const {
        retry([&] { probe(Caller::first); });
        retry([&] { probe(Caller::second); });
    }

    /// Repeats `attempt` while it throws, for as long as `patience` allows.
    void retry(const std::function<void()>& attempt) const {
        const auto start = std::chrono::steady_clock::now();
        while (const std::exception_ptr error = error_of(attempt)) {
            if (std::chrono::steady_clock::now() - start > options_.patience) {
                std::rethrow_exception(error);
            }
            std::this_thread::sleep_for(short_ttl);
        }
    }

    auto call(const auto& member, Caller caller = Caller::first) {
        return host_.call(caller, member);
    }

    /// What a router would get for the first key, from a cache that `KeepsLocalCopies`.
    std::optional<Entry<Value>> local_copy() {
        return call([this](auto& cache) {
            return cache.has_local_copies() ? cache.get_local(key()) : std::nullopt;
        });
    }

    [[nodiscard]] const ConformanceOptions& options() const { return options_; }
    [[nodiscard]] const auto& keys() const { return samples_.keys; }
    [[nodiscard]] const Key& key(std::size_t index = 0) const { return samples_.keys.at(index); }
    [[nodiscard]] const Value& value(std::size_t index) const { return samples_.values.at(index); }

    [[nodiscard]] std::string name(const Row& row) const {
        if (!row) {
            return "no row";
        }
        const auto& values = samples_.values;
        const auto found = std::ranges::find(values, *row);
        return found == values.end()
                   ? "a value that is no sample"
                   : std::string{"values["}.append(std::to_string(found - values.begin())) + "]";
    }

    [[nodiscard]] std::string name(const std::optional<Entry<Value>>& entry) const {
        return entry ? name(entry->value) : "a miss";
    }

    /// For rows, and for optional entries.
    template <class Result>
    void expect_equal(std::string_view what, const Result& found,
                      const std::type_identity_t<Result>& wanted) const {
        expect(found == wanted,
               std::string{what} + " gave " + name(found) + ", not " + name(wanted));
    }

private:
    static bool distinct(const auto& items) {
        return std::ranges::all_of(
            items, [&](const auto& item) { return std::ranges::count(items, item) == 1; });
    }

    void record(const std::string& name, const std::exception_ptr& error) {
        report_.checked.push_back(name);
        if (error) {
            report_.broken.push_back({name, evidence_of(error)});
        }
    }

    AdapterHost<Adapter>& host_;
    const Samples<Key, Value>& samples_;
    const ConformanceOptions& options_;
    std::function<void()> reset_;
    ConformanceReport report_;
};

} // namespace serial_router::testing::detail
