#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace serial_router::detail::redis {

/// Commands in Redis's wire format, in which every word is sent with its size.
struct Request {
    void push(std::initializer_list<std::string_view> words) {
        begin(words.size());
        for (const std::string_view each : words) {
            word(each);
        }
    }

    /// Starts a command, whose words must follow.
    void begin(std::size_t word_count) {
        ++commands;
        header('*', word_count);
    }

    void word(std::string_view text) {
        header('$', text.size());
        bytes.append(text).append("\r\n");
    }

    void word(std::string_view head, std::string_view rest) {
        header('$', head.size() + rest.size());
        bytes.append(head).append(rest).append("\r\n");
    }

    std::string bytes;
    std::size_t commands = 0;

private:
    void header(char type, std::size_t size) {
        std::array<char, 24> line{type};
        char* end = std::to_chars(&line[1], &line[line.size() - 2], size).ptr;
        *end++ = '\r';
        *end++ = '\n';
        bytes.append(line.data(), static_cast<std::size_t>(end - line.data()));
    }
};

} // namespace serial_router::detail::redis
