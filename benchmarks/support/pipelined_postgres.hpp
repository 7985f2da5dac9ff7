#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include <libpq-fe.h>
#include <unistd.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace bench {

/// The baseline's PostgreSQL client: one prepared statement of one key per request, on libpq in
/// pipeline mode, driven by the caller's context.
class PipelinedPostgres {
public:
    /// Gets the statement's one value.
    using Done = std::function<void(std::string_view)>;

    /// A write commits by itself. Reads that are sent together share one sync, which is faster.
    enum class Statement : std::uint8_t { read, write };

    PipelinedPostgres(boost::asio::io_context& io, const std::string& url, const char* sql,
                      Statement kind, std::size_t connections) {
        for (std::size_t i = 0; i < connections; ++i) {
            connections_.emplace_back(io, url, sql, kind);
        }
    }

    void send(std::int64_t key, Done done) {
        connections_[++sent_ % connections_.size()].send(key, std::move(done));
    }

private:
    class Connection {
    public:
        Connection(boost::asio::io_context& io, const std::string& url, const char* sql,
                   Statement kind)
            : handle_(PQconnectdb(url.c_str()), &PQfinish), socket_(io), kind_(kind) {
            const Result prepared(PQprepare(handle_.get(), "", sql, 1, nullptr), &PQclear);
            require(PQresultStatus(prepared.get()) == PGRES_COMMAND_OK &&
                    PQenterPipelineMode(handle_.get()) == 1);
            socket_.assign(::dup(PQsocket(handle_.get())));
        }

        void send(std::int64_t key, Done done) {
            const std::string text = std::to_string(key);
            const char* parameter = text.c_str();
            require(PQsendQueryPrepared(handle_.get(), "", 1, &parameter, nullptr, nullptr, 0) ==
                    1);
            waiting_.push_back(std::move(done));
            if (kind_ == Statement::write) {
                sync();
            } else if (!std::exchange(sync_posted_, true)) {
                boost::asio::post(socket_.get_executor(), [this] { sync(); });
            }
        }

    private:
        using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

        void require(bool holds) const {
            if (!holds) {
                throw std::runtime_error(PQerrorMessage(handle_.get()));
            }
        }

        void sync() {
            sync_posted_ = false;
            require(PQpipelineSync(handle_.get()) == 1);
            if (unanswered_syncs_++ == 0) {
                await_replies();
            }
        }

        void await_replies() {
            socket_.async_wait(boost::asio::posix::stream_descriptor::wait_read,
                               [this](boost::system::error_code error) {
                                   if (!error) {
                                       read_replies();
                                   }
                               });
        }

        void read_replies() {
            require(PQconsumeInput(handle_.get()) == 1);
            ++unanswered_syncs_; // keeps a request that `done` sends from starting a second reader
            while (unanswered_syncs_ > 1 && PQisBusy(handle_.get()) == 0) {
                const Result result(PQgetResult(handle_.get()), &PQclear);
                if (result && PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC) {
                    --unanswered_syncs_;
                } else if (result) {
                    require(PQntuples(result.get()) == 1);
                    const Done done = std::move(waiting_.front());
                    waiting_.pop_front();
                    done(PQgetvalue(result.get(), 0, 0));
                }
            }
            if (--unanswered_syncs_ > 0) {
                await_replies();
            }
        }

        std::unique_ptr<PGconn, decltype(&PQfinish)> handle_;
        boost::asio::posix::stream_descriptor socket_;
        Statement kind_;
        std::deque<Done> waiting_;
        std::size_t unanswered_syncs_ = 0;
        bool sync_posted_ = false;
    };

    std::deque<Connection> connections_;
    std::size_t sent_ = 0;
};

} // namespace bench
