#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace shop {

/// What the buyers were told, in units of the product unless a name says otherwise.
struct Totals {
    std::int64_t sold = 0;
    std::int64_t refused = 0;
    /// No answer came, or the answer was that the outcome is unknown.
    std::int64_t unknown = 0;
    std::int64_t sold_twice = 0;
    std::int64_t reads = 0;
    std::int64_t stale_reads = 0;
    /// The least that any answer has shown to be left. Stock only falls, so a read that begins now
    /// is stale if it shows more.
    std::int64_t most_left = 0;
};

/// The buyers' record of a sale, kept apart from the database. Thread-safe.
class Ledger {
public:
    explicit Ledger(std::int64_t units) : units_{units}, gone_(static_cast<std::size_t>(units)) {
        totals_.most_left = units;
    }

    /// A purchase that left `left` took the units numbered from there, and no other may have.
    void sold(std::int64_t quantity, std::int64_t left) {
        const std::scoped_lock lock{mutex_};
        totals_.sold += quantity;
        totals_.most_left = std::min(totals_.most_left, left);
        for (std::int64_t unit = left; unit < left + quantity; ++unit) {
            if (unit < 0 || unit >= units_ || gone_[static_cast<std::size_t>(unit)]) {
                ++totals_.sold_twice;
            } else {
                gone_[static_cast<std::size_t>(unit)] = true;
            }
        }
    }

    void refused(std::int64_t quantity) {
        const std::scoped_lock lock{mutex_};
        totals_.refused += quantity;
    }

    void unknown(std::int64_t quantity) {
        const std::scoped_lock lock{mutex_};
        totals_.unknown += quantity;
    }

    /// `before` is from just before the read was sent.
    void read(std::int64_t left, const Totals& before) {
        const std::scoped_lock lock{mutex_};
        ++totals_.reads;
        totals_.stale_reads += left > before.most_left ? 1 : 0;
        totals_.most_left = std::min(totals_.most_left, left);
    }

    [[nodiscard]] Totals totals() const {
        const std::scoped_lock lock{mutex_};
        return totals_;
    }

    /// What is wrong, given the stock that the database ends with; or nothing.
    [[nodiscard]] std::string fault(std::int64_t left) const {
        const Totals told = totals();
        const std::int64_t taken = units_ - left;
        if (left < 0 || told.sold > taken || told.sold_twice > 0) {
            return "the product was oversold";
        }
        if (taken > told.sold + told.unknown) {
            return "units were taken that nobody bought";
        }
        return told.stale_reads > 0 ? "reads were stale" : "";
    }

private:
    std::int64_t units_;
    mutable std::mutex mutex_;
    std::vector<bool> gone_;
    Totals totals_;
};

} // namespace shop
