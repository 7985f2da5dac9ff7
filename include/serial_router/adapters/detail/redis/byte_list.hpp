#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace serial_router::detail::redis {

/// A list of byte strings in one buffer: the arguments of a batch, or the elements of a reply.
class ByteList {
public:
    [[nodiscard]] std::size_t size() const noexcept { return items_.size(); }

    [[nodiscard]] std::string_view operator[](std::size_t index) const {
        return std::string_view(bytes_).substr(items_[index].offset, items_[index].size);
    }

    void reserve(std::size_t count, std::size_t bytes_each) {
        items_.reserve(count);
        bytes_.reserve(count * bytes_each);
    }

    /// Adds what `write` appends to the string that it is given.
    template <class Write>
    void push_written(const Write& write) {
        const std::size_t offset = bytes_.size();
        write(bytes_);
        items_.push_back({.offset = offset, .size = bytes_.size() - offset});
    }

    void push(std::string_view item) {
        push_written([item](std::string& out) { out.append(item); });
    }

private:
    struct Item {
        std::size_t offset;
        std::size_t size;
    };

    std::string bytes_;
    std::vector<Item> items_;
};

} // namespace serial_router::detail::redis
