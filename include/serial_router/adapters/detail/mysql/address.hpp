#pragma once

#include <serial_router/adapters/detail/sql/network.hpp>
#include <serial_router/adapters/detail/sql/words.hpp>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace serial_router::detail {

/// `mysql://user:password@host:port/database?ssl-mode=MODE&ssl-ca=FILE&socket=PATH`
struct MysqlAddress {
    /// From the weakest to the strongest, as the `mysql` client names them.
    enum class Tls { disabled, preferred, required, verify_ca, verify_identity };

    explicit MysqlAddress(const std::string& text) {
        if (!text.starts_with("mysql://") && !text.starts_with("mariadb://")) {
            throw_bad_url("MySQL", "expected mysql://user:password@host:port/database");
        }
        check_password_is_escaped("MySQL", text);
        const auto url = boost::urls::parse_uri(text);
        if (!url || url->has_fragment()) {
            throw_bad_url("MySQL", "it is malformed; percent-encode any special characters");
        }
        if (url->has_port() && url->port_number() == 0) {
            throw_bad_url("MySQL", "the port must be from 1 to 65535");
        }
        host = url->host_address();
        port = url->has_port() ? std::string{url->port()} : "3306";
        user = url->user();
        password = url->password();
        database = url->path().erase(0, 1);
        bool has_mode = false;
        for (const auto& parameter : url->params()) {
            has_mode = has_mode || parameter.key == "ssl-mode";
            set(parameter.key, parameter.value);
        }
        if (!has_mode && !ca_file.empty()) {
            tls = Tls::verify_identity;
        }
        if (host.empty() && socket.empty()) {
            throw_bad_url("MySQL", "it names no host");
        }
    }

    std::string host, port, socket, user, password, database, ca_file;
    Tls tls = Tls::preferred;

private:
    void set(const std::string& name, const std::string& value) {
        if (name == "ssl-mode") {
            tls = tls_named(value);
        } else if (name == "ssl-ca") {
            ca_file = value;
        } else if (name == "socket") {
            socket = value;
        } else {
            throw_bad_url("MySQL", "the only parameters are ssl-mode, ssl-ca and socket");
        }
    }

    static Tls tls_named(std::string_view name) {
        constexpr std::array<std::string_view, 5> names{"disabled", "preferred", "required",
                                                        "verify_ca", "verify_identity"};
        const auto index = find_word(names, name) - names.begin();
        if (index == std::ssize(names)) {
            throw_bad_url("MySQL", "ssl-mode must be disabled, preferred, required, verify_ca or "
                                   "verify_identity");
        }
        return static_cast<Tls>(index);
    }
};

} // namespace serial_router::detail
