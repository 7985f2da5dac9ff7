#pragma once

#include <serial_router/detail/memory/stamp.hpp>
#include <serial_router/entry.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace serial_router::detail::memory {

/// An entry as the table holds it. It is first made from the caller's entry, outside the lock, and
/// then moved into a slot, which may have up to `max_room` spare bytes for it.
template <class Value>
class Payload {
public:
    static constexpr std::size_t max_room = 0;

    explicit Payload(const Entry<Value>& entry) : entry_(entry) {}
    Payload(Payload&& from, std::span<char> /*room*/) : entry_(std::move(from.entry_)) {}

    [[nodiscard]] BOOST_FORCEINLINE std::optional<Entry<Value>> copy() const { return entry_; }

private:
    Entry<Value> entry_;
};

/// Keeps a string's characters in the slot if they fit, which spares a hit its second wait for
/// memory and a `set` its allocation.
template <>
class Payload<std::string> {
public:
    static constexpr std::size_t max_room = 256;

    /// Borrows a short string until the move into a slot.
    explicit Payload(const Entry<std::string>& entry)
        : text_{entry.value ? std::string_view{*entry.value} : std::string_view{}} {
        if (text_.size() > max_room) {
            copy_to_heap();
        }
    }

    Payload(Payload&& from, std::span<char> room) : text_{from.text_} {
        if (!has_row()) {
            return;
        }
        if (text_.size() <= room.size()) {
            copy_to(room.data());
        } else if (from.heap_) {
            heap_ = std::move(from.heap_);
        } else {
            copy_to_heap();
        }
    }

    [[nodiscard]] BOOST_FORCEINLINE std::optional<Entry<std::string>> copy() const {
        std::optional<Entry<std::string>> entry{std::in_place};
        if (has_row()) {
            entry->value.emplace(text_);
        }
        return entry;
    }

    [[nodiscard]] std::size_t length() const noexcept { return text_.size(); }

private:
    [[nodiscard]] bool has_row() const noexcept { return text_.data() != nullptr; }

    void copy_to(char* place) { text_ = {place, text_.copy(place, text_.size())}; }

    void copy_to_heap() {
        heap_.reset(new char[text_.size()]);
        copy_to(heap_.get());
    }

    std::string_view text_;
    std::unique_ptr<char[]> heap_;
};

/// Picks the room for each slot that costs least, given a sample of the strings' lengths.
class RoomChooser {
public:
    void add(std::size_t length) noexcept {
        for (std::size_t choice = 0; choice < costs_.size(); ++choice) {
            const std::size_t room = choice * step;
            costs_[choice] += room + (length > room ? length + heap_penalty : 0);
        }
    }

    [[nodiscard]] std::size_t best() const noexcept {
        const auto cheapest = std::min_element(costs_.begin(), costs_.end()) - costs_.begin();
        return static_cast<std::size_t>(cheapest) * step;
    }

private:
    static constexpr std::size_t step = 8;
    /// The bytes worth spending to keep one string off the heap.
    static constexpr std::size_t heap_penalty = 96;

    std::array<std::size_t, (Payload<std::string>::max_room / step) + 1> costs_{};
};

/// What a slot holds.
template <class Key, class Value>
struct Item {
    static constexpr bool uses_room = Payload<Value>::max_room != 0;

    Item(Instant expiry, const Key& new_key, const Entry<Value>& entry)
        : stamp{expiry}, key(new_key), payload{entry} {}

    Item(Item&& from, std::span<char> room)
        : stamp{from.stamp}, key(std::move(from.key)), payload{std::move(from.payload), room} {}

    Stamp stamp;
    Key key;
    Payload<Value> payload;
};

} // namespace serial_router::detail::memory
