#include <boost/asio.hpp>

namespace asio = boost::asio;

asio::awaitable<void> pause_briefly() {
    asio::steady_timer timer{co_await asio::this_coro::executor, std::chrono::milliseconds{1}};
    co_await timer.async_wait(asio::use_awaitable);
}

int main() {
    asio::io_context io;
    asio::co_spawn(io, pause_briefly(), asio::detached);
    io.run();
}
