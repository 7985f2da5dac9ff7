#pragma once

#include <serial_router/adapters/detail/redis/byte_list.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace serial_router::detail::redis {

/// The replies to some commands, flattened to their strings, numbers, nulls and errors.
class Reply {
public:
    enum class Kind : std::uint8_t { text, null, error };

    [[nodiscard]] std::size_t size() const noexcept { return texts_.size(); }
    [[nodiscard]] std::string_view operator[](std::size_t item) const { return texts_[item]; }
    [[nodiscard]] Kind kind(std::size_t item) const { return forms_[item].kind; }
    /// How many aggregates are around it.
    [[nodiscard]] std::size_t depth(std::size_t item) const { return forms_[item].depth; }

    /// How many commands have their whole reply.
    [[nodiscard]] std::size_t commands() const noexcept { return ends_.size(); }
    [[nodiscard]] std::size_t end_of(std::size_t command) const { return ends_[command]; }

    /// The first error, or nothing.
    [[nodiscard]] std::string_view error() const {
        return first_error_ ? texts_[*first_error_] : std::string_view();
    }

    void reserve(std::size_t commands, std::size_t items, std::size_t bytes_each) {
        texts_.reserve(items, bytes_each);
        forms_.reserve(items);
        ends_.reserve(commands);
    }

    void add(Kind kind, std::size_t depth, std::string_view text) {
        if (kind == Kind::error) {
            first_error_ = first_error_.value_or(size());
            // An unknown command is quoted with its arguments: keys, values or a password.
            text = text.substr(0, text.find(", with args"));
            text = text.empty() ? "an empty error" : text;
        }
        texts_.push(text);
        forms_.push_back({kind, static_cast<std::uint8_t>(depth)});
    }

    void end_command() { ends_.push_back(size()); }

private:
    struct Form {
        Kind kind;
        std::uint8_t depth;
    };

    ByteList texts_;
    std::vector<Form> forms_;
    std::vector<std::size_t> ends_;
    std::optional<std::size_t> first_error_;
};

} // namespace serial_router::detail::redis
