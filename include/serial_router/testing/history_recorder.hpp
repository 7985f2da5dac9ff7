#pragma once

#include <serial_router/testing/history.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <mutex>
#include <optional>
#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>

namespace serial_router::testing {

/// Records calls on the steady clock, which the processes of one machine share. Thread-safe.
class HistoryRecorder {
public:
    /// A call under way, for one thread at a time. A write that is left unfinished is unknown.
    class Call {
    public:
        /// A read gave `value`.
        void returned(HistoryValue value) {
            operation_.seen = value;
            acknowledged();
        }

        /// Call this inside an update's function, each time that it runs.
        void attempted(HistoryValue seen, HistoryValue written) {
            operation_.seen = seen;
            operation_.written = written;
            record(Outcome::unknown);
        }

        /// A write or an update succeeded.
        void acknowledged() {
            operation_.end = now();
            record(Outcome::ok);
        }

        /// A write or an update failed, and is sure to have no effect.
        void refused() { record(Outcome::refused); }

    private:
        friend class HistoryRecorder;

        Call(HistoryRecorder& recorder, std::int64_t key, OperationKind kind)
            : recorder_(&recorder),
              operation_{.key = key, .kind = kind, .process = recorder.process_, .start = now()} {}

        void record(Outcome outcome) {
            operation_.outcome = outcome;
            recorder_->record(serial_, operation_);
        }

        static std::int64_t now() {
            const auto time = std::chrono::steady_clock::now().time_since_epoch();
            return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
        }

        HistoryRecorder* recorder_;
        Operation operation_;
        std::optional<std::size_t> serial_;
    };

    /// Keeps the history in memory.
    explicit HistoryRecorder(std::uint32_t process = 0) : process_(process) {}

    /// Keeps it in `journal` instead, for `read_journal`. Each step of a write is flushed before
    /// the write goes on, so a process that is killed loses only its latest reads.
    HistoryRecorder(std::uint32_t process, std::ostream& journal)
        : process_(process), journal_(&journal) {}

    // Call these just before the call that they record.

    [[nodiscard]] Call begin_read(std::int64_t key) { return {*this, key, OperationKind::read}; }

    [[nodiscard]] Call begin_update(std::int64_t key) {
        return {*this, key, OperationKind::update};
    }

    [[nodiscard]] Call begin_write(std::int64_t key, HistoryValue value) {
        Call call{*this, key, OperationKind::write};
        call.attempted(std::nullopt, value);
        return call;
    }

    [[nodiscard]] History history() const {
        if (journal_ != nullptr) {
            throw std::logic_error("serial_router: this recorder's history is in its journal");
        }
        const std::lock_guard lock{mutex_};
        return history_;
    }

private:
    void record(std::optional<std::size_t>& serial, const Operation& operation) {
        const std::lock_guard lock{mutex_};
        if (!serial) {
            serial = next_serial_++;
        }
        if (journal_ == nullptr) {
            history_.resize(next_serial_);
            history_[*serial] = operation;
            return;
        }
        *journal_ << *serial << ' ' << operation.process << ' ' << operation.key << ' '
                  << static_cast<int>(operation.kind) << ' ' << static_cast<int>(operation.outcome)
                  << ' ' << operation.start << ' ' << operation.end;
        for (const HistoryValue& value : {operation.seen, operation.written}) {
            *journal_ << ' ' << value.has_value() << ' ' << value.value_or(0);
        }
        *journal_ << '\n';
        if (operation.writes() && !journal_->flush()) {
            throw std::runtime_error("serial_router: the history's journal cannot be written");
        }
    }

    std::uint32_t process_;
    std::ostream* journal_ = nullptr;
    mutable std::mutex mutex_;
    std::size_t next_serial_ = 0;
    History history_;
};

/// Adds one recorder's journal to `history`. A last line that was cut short is left out; any other
/// damage throws `std::invalid_argument`.
inline void read_journal(std::istream& journal, History& history) {
    if (!journal) {
        throw std::invalid_argument("serial_router: the history's journal cannot be read");
    }
    std::unordered_map<std::size_t, std::size_t> index_of_write;
    std::istringstream fields;
    std::string line;
    for (std::size_t number = 1; std::getline(journal, line) && !journal.eof(); ++number) {
        fields.clear();
        fields.str(line);
        Operation operation;
        std::size_t serial = 0;
        unsigned kind = 0;
        unsigned outcome = 0;
        fields >> serial >> operation.process >> operation.key >> kind >> outcome >>
            operation.start >> operation.end;
        for (HistoryValue* value : {&operation.seen, &operation.written}) {
            bool present = false;
            std::int64_t content = 0;
            fields >> present >> content;
            *value = present ? HistoryValue{content} : std::nullopt;
        }
        if (fields.fail() || !fields.eof() || kind > static_cast<unsigned>(OperationKind::update) ||
            outcome > static_cast<unsigned>(Outcome::refused)) {
            throw std::invalid_argument("serial_router: line " + std::to_string(number) +
                                        " of the history's journal is damaged");
        }
        operation.kind = static_cast<OperationKind>(kind);
        operation.outcome = static_cast<Outcome>(outcome);
        const std::size_t index =
            operation.writes() ? index_of_write.try_emplace(serial, history.size()).first->second
                               : history.size();
        (index < history.size() ? history[index] : history.emplace_back()) = operation;
    }
}

} // namespace serial_router::testing
