#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include <libpq-fe.h>
#include <unistd.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace bench {

/// The baseline's PostgreSQL client: one prepared statement per request, on libpq in
/// pipeline mode, driven by the caller's context.
class PipelinedPostgres {
public:
    /// Gets the statement's one value, which is empty if it gave no row.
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
        const std::string text = std::to_string(key);
        send({text.c_str()}, std::move(done));
    }

    void send(std::initializer_list<const char*> parameters, Done done) {
        connections_[++sent_ % connections_.size()].send(parameters, std::move(done));
    }

private:
    class Connection {
    public:
        Connection(boost::asio::io_context& io, const std::string& url, const char* sql,
                   Statement kind)
            : handle_(PQconnectdb(url.c_str()), &PQfinish), socket_(io), kind_(kind) {
            const Result prepared(PQprepare(handle_.get(), "", sql, 0, nullptr), &PQclear);
            require(PQresultStatus(prepared.get()) == PGRES_COMMAND_OK &&
                    PQenterPipelineMode(handle_.get()) == 1);
            socket_.assign(::dup(PQsocket(handle_.get())));
        }

        void send(std::initializer_list<const char*> parameters, Done done) {
            require(PQsendQueryPrepared(handle_.get(), "", static_cast<int>(parameters.size()),
                                        parameters.begin(), nullptr, nullptr, 0) == 1);
            waiting_.push_back(std::move(done));
            if (kind_ == Statement::write) {
                sync();
            } else if (!std::exchange(sync_posted_, true)) {
                boost::asio::post(socket_.get_executor(), [this] { sync(); });
            }
        }

    private:
        using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

        static std::string_view value_of(const PGresult* result) {
            if (PQntuples(result) == 0) {
                return {};
            }
            return {PQgetvalue(result, 0, 0), static_cast<std::size_t>(PQgetlength(result, 0, 0))};
        }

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
                    require(PQresultStatus(result.get()) != PGRES_FATAL_ERROR);
                    const Done done = std::move(waiting_.front());
                    waiting_.pop_front();
                    done(value_of(result.get()));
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
