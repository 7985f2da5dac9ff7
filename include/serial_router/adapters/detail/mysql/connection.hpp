#pragma once

#include <serial_router/adapters/detail/mysql/address.hpp>
#include <serial_router/adapters/detail/mysql/results.hpp>
#include <serial_router/adapters/detail/mysql/socket.hpp>
#include <serial_router/adapters/detail/mysql/transaction_end.hpp>
#include <serial_router/adapters/detail/sql/connection.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/mysql/connection.hpp>
#include <boost/mysql/handshake_params.hpp>
#include <boost/mysql/statement.hpp>

#include <algorithm>
#include <any>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace serial_router::detail {

/// `any_connection` hides its socket, so it cannot show that the server has hung up before a write
/// is sent and left in doubt.
using MysqlClient = boost::mysql::connection<boost::asio::ssl::stream<MysqlSocket>>;

/// What the connections to one server share.
struct MysqlServer {
    explicit MysqlServer(const std::string& url) : address(url) {
        if (address.tls < MysqlAddress::Tls::verify_ca) {
            return;
        }
        tls.set_verify_mode(boost::asio::ssl::verify_peer);
        if (address.ca_file.empty()) {
            tls.set_default_verify_paths();
        } else if (boost::system::error_code code; tls.load_verify_file(address.ca_file, code)) {
            throw_bad_url("MySQL", "cannot read the ssl-ca file: " + code.message());
        }
    }

    MysqlAddress address;
    boost::asio::io_context context; ///< Never run: every call blocks.
    boost::asio::ssl::context tls{boost::asio::ssl::context::tls_client};
};

/// A transaction is begun by turning autocommit off, and it stays off until a statement has to
/// stand alone. So a connection that runs only transactions spends no round trip on `BEGIN`.
class MysqlConnection final : public SqlConnection {
    using Code = boost::system::error_code;

public:
    MysqlConnection(std::shared_ptr<MysqlServer> server, std::chrono::milliseconds timeout)
        : server_(std::move(server)), handle_(server_->context, server_->tls) {
        socket().set_patience(client_patience(timeout));
        connect();
        try {
            log_in();
            // No silent truncation, key 0 means 0, and no gap locks on rows that do not exist.
            send_text("SET SESSION autocommit = 1, completion_type = 0, lc_messages = 'en_US',"
                      " sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES',"
                      " 'NO_AUTO_VALUE_ON_ZERO');"
                      " SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
        } catch (const SqlError& error) {
            throw SqlError(SqlErrorKind::unreachable, error);
        }
        socket().set_patience(endless_patience);
    }
    MysqlConnection(const MysqlConnection&) = delete;
    MysqlConnection& operator=(const MysqlConnection&) = delete;

    ~MysqlConnection() override {
        // Without a goodbye, the server logs an aborted connection.
        Code ignored;
        socket().set_patience(std::chrono::milliseconds::zero());
        handle_.quit(ignored, diagnostics_);
    }

    void run(std::span<const SqlStatement> statements, std::vector<SqlResult>& results) override {
        for (const SqlStatement& statement : statements) {
            if (statement.sql == "BEGIN" && !in_transaction_) {
                set_autocommit(false);
                in_transaction_ = true;
                results.emplace_back();
            } else {
                results.push_back(execute(statement));
            }
        }
    }

    void run_script(const std::string& sql) override {
        send_text(sql);
        in_transaction_ = false;
        if (sql != "ROLLBACK") {
            // Outside a transaction, a savepoint is gone at once.
            Code code;
            handle_.execute("SAVEPOINT probe; RELEASE SAVEPOINT probe", result_, code,
                            diagnostics_);
            in_transaction_ = !code;
        }
    }

    /// Each server reads only its own versioned comment. Lock waits count in whole seconds.
    void set_timeout(std::chrono::milliseconds timeout) override {
        socket().set_patience(client_patience(timeout));
        const std::string seconds = std::to_string(std::max<long long>(timeout.count() / 1000, 1));
        const std::string milliseconds = std::to_string(timeout.count());
        send_text("SET SESSION innodb_lock_wait_timeout = " + seconds + ", lock_wait_timeout = " +
                  seconds + " /*M! , max_statement_time = " + milliseconds +
                  " / 1000, idle_transaction_timeout = " + seconds +
                  " */ /*!50708 , max_execution_time = " + milliseconds + " */");
    }

    [[nodiscard]] bool in_transaction() const override { return in_transaction_; }

    [[nodiscard]] bool is_open() const override { return !closed_ && is_quiet(descriptor_); }

    [[nodiscard]] std::size_t prepared_count() const override { return prepared_.size(); }
    [[nodiscard]] std::any native_handle() override { return &handle_; }

private:
    MysqlSocket& socket() { return handle_.stream().next_layer(); }

    void connect() {
        namespace asio = boost::asio;
        const MysqlAddress& address = server_->address;
        Code code;
        if (address.socket.empty()) {
            asio::ip::tcp::resolver resolver{server_->context};
            for (const auto& found : resolver.resolve(address.host, address.port, code)) {
                code = socket().connect_to(found.endpoint());
                if (!code) {
                    socket().set_option(asio::ip::tcp::no_delay{true});
                    break;
                }
            }
        } else {
            code = socket().connect_to(asio::local::stream_protocol::endpoint{address.socket});
        }
        if (code) {
            const std::string place =
                address.socket.empty() ? address.host + ":" + address.port : address.socket;
            throw SqlError(SqlErrorKind::unreachable,
                           "MySQL: cannot connect to " + place + ": " + code.message());
        }
        descriptor_ = socket().native_handle();
    }

    void log_in() {
        using boost::mysql::ssl_mode;
        const MysqlAddress& address = server_->address;
        boost::mysql::handshake_params login{address.user, address.password, address.database};
        login.set_multi_queries(true);
        login.set_ssl(address.tls == MysqlAddress::Tls::disabled ? ssl_mode::disable
                                                                 : ssl_mode::enable);
        if (address.tls >= MysqlAddress::Tls::required) {
            login.set_ssl(ssl_mode::require);
        }
        if (address.tls == MysqlAddress::Tls::verify_identity) {
            handle_.stream().set_verify_callback(
                boost::asio::ssl::host_name_verification{address.host});
        }
        Code code;
        handle_.handshake(login, code, diagnostics_);
        check(code);
    }

    void check(const Code& code) {
        if (!code) {
            return;
        }
        const SqlError error = mysql_error(code, diagnostics_);
        if (error.kind() == SqlErrorKind::connection_lost) {
            closed_ = true;
            in_transaction_ = false;
            ::shutdown(descriptor_, SHUT_RDWR); // The server rolls back now.
        }
        throw SqlError{error};
    }

    void send_text(const std::string& sql) {
        Code code;
        handle_.execute(sql, result_, code, diagnostics_);
        check(code);
    }

    void set_autocommit(bool wanted) {
        if (autocommit_ != wanted) {
            send_text(wanted ? "SET autocommit = 1" : "SET autocommit = 0");
            autocommit_ = wanted;
        }
    }

    const boost::mysql::statement& get_ready(std::string_view sql) {
        try {
            set_autocommit(!in_transaction_);
            return prepared_.find_or_add(sql, [&] {
                Code code;
                const auto prepared = handle_.prepare_statement(sql, code, diagnostics_);
                check(code);
                return prepared;
            });
        } catch (const SqlError& error) {
            throw_as_never_ran(error);
        }
    }

    SqlResult execute(const SqlStatement& statement) {
        const bool is_commit = statement.sql == "COMMIT";
        const bool ends_transaction = mysql_ends_transaction(statement.sql);
        if (in_transaction_ && ends_transaction && !is_commit) {
            throw SqlError(SqlErrorKind::other,
                           "MySQL: this statement would end the transaction; use run_script");
        }
        const boost::mysql::statement& prepared = get_ready(statement.sql);
        check_parameter_count(statement, prepared.num_params());
        std::vector<boost::mysql::field_view> fields(statement.parameters.size());
        std::ranges::transform(statement.parameters, fields.begin(), mysql_field);
        Code code;
        handle_.execute(prepared.bind(fields.begin(), fields.end()), result_, code, diagnostics_);
        check(code);
        in_transaction_ = in_transaction_ && !is_commit;
        // It may have begun a transaction or locked tables, so the connection is not used again.
        closed_ = ends_transaction && !is_commit;
        return mysql_rows(result_);
    }

    std::shared_ptr<MysqlServer> server_;
    MysqlClient handle_;
    int descriptor_ = -1;
    boost::mysql::diagnostics diagnostics_;
    boost::mysql::results result_;
    PreparedStatements<boost::mysql::statement> prepared_;
    bool autocommit_ = true;
    bool in_transaction_ = false;
    bool closed_ = false;
};

} // namespace serial_router::detail
