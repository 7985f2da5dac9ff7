#pragma once

#include <serial_router/detail/linked_list.hpp>

#include <cstddef>
#include <cstdint>

namespace serial_router::detail {

class Call;

struct InQueue;
struct AwaitingCache;

/// A call's place in one key's queue.
struct Place : Link<InQueue>, Link<AwaitingCache> {
    Call* call = nullptr;
    std::uint64_t position = 0;
};

/// The order of one key's calls. Reads and writes draw positions from one counter, so that any set
/// of readers that may share a result is "those before some position": its *horizon*.
class KeyQueue {
public:
    using Places = LinkedList<Place, InQueue>;

    void add_reader(Place& place) noexcept { add(readers_, reader_count_, place); }
    void add_writer(Place& place) noexcept { add(writers_, writer_count_, place); }

    void remove_reader(Place& place) noexcept {
        place.Link<InQueue>::unlink();
        --reader_count_;
    }

    void remove_writer(Place& place) noexcept {
        if (&place == &writers_.front()) {
            end_turn();
        }
        place.Link<InQueue>::unlink();
        --writer_count_;
    }

    [[nodiscard]] bool turn_due() const noexcept { return !turn_begun_ && !writers_.empty(); }

    /// The first writer, once per turn.
    [[nodiscard]] Place* begin_turn() noexcept {
        if (!turn_due()) {
            return nullptr;
        }
        turn_begun_ = true;
        return &writers_.front();
    }

    void end_turn() noexcept { turn_begun_ = false; }

    /// The horizon of the readers that have arrived and have no unfinished write before them.
    [[nodiscard]] std::uint64_t free_horizon() const noexcept {
        return writers_.empty() ? next_position_ : writers_.front().position;
    }

    [[nodiscard]] bool has_reader_before(std::uint64_t horizon) const noexcept {
        return !readers_.empty() && readers_.front().position < horizon;
    }

    [[nodiscard]] bool has_reader_from(std::uint64_t horizon) const noexcept {
        return !readers_.empty() && readers_.back().position >= horizon;
    }

    [[nodiscard]] Place& first_reader() noexcept { return readers_.front(); }
    [[nodiscard]] Places& writers() noexcept { return writers_; }
    [[nodiscard]] std::size_t reader_count() const noexcept { return reader_count_; }
    [[nodiscard]] std::size_t writer_count() const noexcept { return writer_count_; }
    [[nodiscard]] bool empty() const noexcept { return reader_count_ + writer_count_ == 0; }

private:
    void add(Places& places, std::size_t& count, Place& place) noexcept {
        place.position = next_position_++;
        places.push_back(place);
        ++count;
    }

    Places readers_;
    Places writers_; ///< Queued or running.
    std::size_t reader_count_ = 0;
    std::size_t writer_count_ = 0;
    std::uint64_t next_position_ = 0;
    bool turn_begun_ = false;
};

} // namespace serial_router::detail
