#pragma once

#include <serial_router/detail/call.hpp>

#include <cstddef>
#include <span>
#include <utility>

namespace serial_router::detail {

/// Answers chained through `next`, on their way to one executor. Running it runs their handlers;
/// destroying it, as an executor does when it shuts down, destroys them.
class AnswerChain {
public:
    static constexpr std::size_t handlers_per_turn = 32;

    explicit AnswerChain(Call& first) noexcept : first_(&first) {}
    AnswerChain(AnswerChain&& other) noexcept : first_(std::exchange(other.first_, nullptr)) {}
    AnswerChain(const AnswerChain&) = delete;
    AnswerChain& operator=(const AnswerChain&) = delete;
    AnswerChain& operator=(AnswerChain&&) = delete;
    ~AnswerChain() { complete_all(false); }

    void operator()() {
        pass_on_surplus();
        try {
            complete_all(true);
        } catch (...) {
            if (first_ != nullptr) {
                std::exchange(first_, nullptr)->deliver();
            }
            throw;
        }
    }

private:
    /// Posts all but the first few answers again. An executor with several threads can then share
    /// them out. One with a single thread gets to send the calls that the first few make, so that a
    /// server works on those while the other handlers run.
    void pass_on_surplus() noexcept {
        Message* last = first_;
        for (std::size_t kept = 1; kept < handlers_per_turn && last->next != nullptr; ++kept) {
            last = last->next;
        }
        if (auto* surplus = static_cast<Call*>(std::exchange(last->next, nullptr))) {
            surplus->deliver();
        }
    }

    void complete_all(bool invoke) {
        while (first_ != nullptr) {
            std::exchange(first_, static_cast<Call*>(first_->next))->complete(invoke);
        }
    }

    Call* first_;
};

/// Delivers answers in order, with one post for each run that goes to the same executor.
inline void deliver_answers(std::span<Call* const> answers) noexcept {
    while (!answers.empty()) {
        const Call::Destination destination = answers.front()->destination();
        std::size_t length = 1;
        // A surplus could be overtaken by later answers, which only reads may be.
        bool only_reads = answers.front()->kind == Call::Kind::read;
        for (; length < answers.size() && answers[length]->goes_to(destination); ++length) {
            only_reads = only_reads && answers[length]->kind == Call::Kind::read;
            if (!only_reads && length >= AnswerChain::handlers_per_turn) {
                break;
            }
            answers[length - 1]->next = answers[length];
        }
        answers[length - 1]->next = nullptr;
        answers.front()->deliver();
        answers = answers.subspan(length);
    }
}

} // namespace serial_router::detail
