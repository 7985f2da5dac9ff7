#pragma once

#include "service/closed_loop.hpp"

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace service {

/// Requests, drawn before the clock starts.
class Stream {
public:
    /// A share of `erase`s comes with as many `put`s, so that rows do not run out.
    Stream(std::vector<std::int64_t> keys, Call read, Call write, double write_share,
           std::uint64_t seed)
        : keys_(std::move(keys)), calls_(keys_.size() - many, read) {
        std::mt19937_64 random{seed};
        for (Call& call : calls_) {
            if (std::bernoulli_distribution{write_share}(random)) {
                call = write == Call::erase && random() % 2 == 0 ? Call::put : write;
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return calls_.size(); }

    /// Gives the request at `position` and moves that on, from the last to the first.
    Request take(std::size_t& position) const {
        const Request request{calls_[position], &keys_[position],
                              static_cast<std::uint32_t>(position)};
        position = position + 1 == size() ? 0 : position + 1;
        return request;
    }

private:
    std::vector<std::int64_t> keys_;
    std::vector<Call> calls_;
};

/// Follows a stream for ever, or if there is none, makes `call` at every `step` of `keys`.
struct alignas(128) Replay {
    bool next(Request& request) {
        if (stream != nullptr) {
            request = stream->take(position);
            return true;
        }
        if (position >= keys.size()) {
            return false;
        }
        request = {call, &keys[position], 0};
        position += step;
        return true;
    }

    static void done(const Request& /*request*/, const Row& row) { bench::keep(row); }

    std::size_t position = 0;
    const Stream* stream = nullptr;
    std::span<const std::int64_t> keys = {};
    Call call = Call::get;
    std::size_t step = 1;
};

/// Makes `call` once for each of the first `rows` rows, or until `limit`. Gives calls per second.
/// For `get_many`, `rows` must be a multiple of `many`.
inline double sweep(Client& client, Style style, std::size_t callers, Call call, std::size_t rows,
                    Seconds limit = until_done) {
    std::vector<std::int64_t> keys(rows);
    std::iota(keys.begin(), keys.end(), 0);
    const std::size_t width = call == Call::get_many ? many : 1;
    std::vector<Replay> scripts(callers, {.keys = keys, .call = call, .step = callers * width});
    for (std::size_t i = 0; i < callers; ++i) {
        scripts[i].position = i * width;
    }
    return closed_loop_rate(client, style, scripts, limit);
}

} // namespace service
