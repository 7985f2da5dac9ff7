// All that needs Boost.MySQL, which is slow to compile.

#include "service/database.hpp"
#include "service/stores.hpp"

#include <serial_router/adapters/mysql.hpp>

#include <boost/mysql/any_connection.hpp>
#include <boost/mysql/common_server_errc.hpp>
#include <boost/mysql/connect_params.hpp>
#include <boost/mysql/error_with_diagnostics.hpp>

namespace service {
namespace {

namespace mysql = boost::mysql;

class MysqlConnection final : public Connection {
public:
    explicit MysqlConnection(const Address& address) {
        mysql::connect_params login;
        login.server_address.emplace_host_and_port("127.0.0.1", address.port);
        login.username = support::SqlServer::user;
        login.password = address.server->password();
        login.database = support::SqlServer::database;
        handle_.connect(login);
        handle_.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", result_);
    }

    std::vector<std::string> run(Statement statement,
                                 std::span<const Parameter> parameters) override {
        mysql::statement& prepared = prepared_[static_cast<std::size_t>(statement)];
        if (!prepared.valid()) {
            prepared = handle_.prepare_statement(sql_of(Product::mysql, statement));
        }
        fields_.clear();
        for (const Parameter& parameter : parameters) {
            std::visit([this](auto held) { fields_.emplace_back(held); }, parameter);
        }
        // An upsert and a delete of one row can deadlock. Each stands alone, so it is run again.
        const bool alone = statement == Statement::upsert || statement == Statement::erase;
        boost::system::error_code code;
        do {
            handle_.execute(prepared.bind(fields_.begin(), fields_.end()), result_, code,
                            diagnostics_);
        } while (alone && code == mysql::common_server_errc::er_lock_deadlock);
        if (code) {
            throw mysql::error_with_diagnostics{code, diagnostics_};
        }
        std::vector<std::string> cells;
        for (const auto row : result_.rows()) {
            for (const auto field : row) {
                cells.push_back(field.is_string() ? std::string{field.get_string()}
                                                  : std::to_string(field.as_int64()));
            }
        }
        return cells;
    }

private:
    boost::asio::io_context io_{1};
    mysql::any_connection handle_{io_};
    std::array<mysql::statement, statement_count> prepared_;
    std::vector<mysql::field_view> fields_;
    mysql::results result_;
    mysql::diagnostics diagnostics_;
};

} // namespace

std::unique_ptr<Connection> connect_to_mysql(const Address& address) {
    return std::make_unique<MysqlConnection>(address);
}

serial_router::SqlStoreBase open_mysql(const Address& address) {
    // NOLINTNEXTLINE(cppcoreguidelines-slicing): the base holds the connections.
    return serial_router::MysqlStore<std::int64_t, std::string>{address.url(), items()};
}

} // namespace service
