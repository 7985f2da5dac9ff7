#pragma once

#include <serial_router/adapters/detail/redis/endpoint.hpp>
#include <serial_router/adapters/redis_options.hpp>

#include <boost/asio/ssl/context.hpp>
#include <boost/system/error_code.hpp>

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace serial_router::detail::redis {

/// A URL and its options, checked, with the TLS files read. Immutable, and cheap to copy.
class Settings {
public:
    Settings(std::string_view url, const RedisOptions& options)
        : endpoint_(parse_endpoint(url)), max_value_size_(options.max_value_size),
          tls_(std::make_shared<Context>(Context::tls_client)) {
        // Half of what Redis accepts in one argument.
        constexpr std::size_t largest_value = std::size_t{256} << 20U;
        require(max_value_size_ > 0 && max_value_size_ <= largest_value,
                "max_value_size must be between 1 byte and 256 MiB");
        require(options.certificate_file.empty() == options.private_key_file.empty(),
                "certificate_file and private_key_file must be given together");
        if (endpoint_.tls) {
            verify_server(options.ca_file);
            identify_client(options);
        } else {
            require(options.ca_file.empty() && options.certificate_file.empty(),
                    "TLS files need a rediss:// URL");
        }
    }

    [[nodiscard]] const Endpoint& endpoint() const noexcept { return endpoint_; }
    [[nodiscard]] std::size_t max_value_size() const noexcept { return max_value_size_; }

    /// Boost.Redis wants to own a context, so this is another reference to the same one.
    [[nodiscard]] boost::asio::ssl::context tls_context() const {
        SSL_CTX_up_ref(tls_->native_handle());
        return Context(tls_->native_handle());
    }

private:
    using Context = boost::asio::ssl::context;

    static void require(bool holds, const std::string& otherwise) {
        if (!holds) {
            throw std::invalid_argument("serial_router: bad RedisOptions: " + otherwise);
        }
    }

    static void require_read(const std::string& file, boost::system::error_code error) {
        require(!error, "cannot use " + file + ": " + error.message());
    }

    // NOLINTBEGIN(bugprone-unused-return-value): `error` holds the same.
    void verify_server(const std::string& ca_file) {
        SSL_CTX* context = tls_->native_handle();
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
        tls_->set_verify_mode(boost::asio::ssl::verify_peer);
        boost::system::error_code error;
        if (ca_file.empty()) {
            tls_->set_default_verify_paths(error);
            require_read("the system's certificates", error);
        } else {
            tls_->load_verify_file(ca_file, error);
            require_read("ca_file " + ca_file, error);
        }
        X509_VERIFY_PARAM* expected = SSL_CTX_get0_param(context);
        if (X509_VERIFY_PARAM_set1_ip_asc(expected, endpoint_.host.c_str()) != 1) {
            X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
            require(X509_VERIFY_PARAM_set1_host(expected, endpoint_.host.c_str(), 0) == 1,
                    "TLS cannot verify this host name");
            SSL_CTX_set_info_callback(context, &send_server_name);
        }
    }

    void identify_client(const RedisOptions& options) {
        if (options.certificate_file.empty()) {
            return;
        }
        // OpenSSL would otherwise ask the terminal for the passphrase of an encrypted key.
        SSL_CTX_set_default_passwd_cb(tls_->native_handle(),
                                      [](char*, int, int, void*) { return -1; });
        boost::system::error_code error;
        tls_->use_certificate_chain_file(options.certificate_file, error);
        require_read("certificate_file " + options.certificate_file, error);
        tls_->use_private_key_file(options.private_key_file, Context::pem, error);
        require_read("private_key_file " + options.private_key_file, error);
    }
    // NOLINTEND(bugprone-unused-return-value)

    /// Boost.Redis sends no server name (SNI), which hosted servers route by.
    static void send_server_name(const SSL* stream, int where, int /*result*/) {
        if (where == SSL_CB_HANDSHAKE_START) {
            auto* changeable = const_cast<SSL*>(stream); // NOLINT(*-const-cast)
            // NOLINTNEXTLINE(*-cstyle-cast): inside OpenSSL's macro.
            SSL_set_tlsext_host_name(changeable,
                                     X509_VERIFY_PARAM_get0_host(SSL_get0_param(changeable), 0));
        }
    }

    Endpoint endpoint_;
    std::size_t max_value_size_;
    std::shared_ptr<Context> tls_;
};

} // namespace serial_router::detail::redis
