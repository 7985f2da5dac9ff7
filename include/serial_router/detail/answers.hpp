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
    explicit AnswerChain(Call& first) noexcept : first_(&first) {}
    AnswerChain(AnswerChain&& other) noexcept : first_(std::exchange(other.first_, nullptr)) {}
    AnswerChain& operator=(AnswerChain&&) = delete;
    ~AnswerChain() { complete_all(false); }

    void operator()() {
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
    void complete_all(bool invoke) {
        while (first_ != nullptr) {
            std::exchange(first_, static_cast<Call*>(first_->next))->complete(invoke);
        }
    }

    Call* first_;
};

/// Delivers answers in order, with one post for each run that goes to the same executor.
inline void deliver_answers(std::span<Call* const> answers) noexcept {
    // Short enough that an executor with several threads can still share out the handlers.
    constexpr std::size_t longest_chain = 32;
    while (!answers.empty()) {
        const Call::Destination destination = answers.front()->destination();
        std::size_t length = 1;
        for (; length < answers.size() && length < longest_chain &&
               answers[length]->goes_to(destination);
             ++length) {
            answers[length - 1]->next = answers[length];
        }
        answers[length - 1]->next = nullptr;
        answers.front()->deliver();
        answers = answers.subspan(length);
    }
}

} // namespace serial_router::detail
