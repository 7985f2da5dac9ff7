#pragma once

#include <serial_router/adapters/detail/redis/endpoint.hpp>
#include <serial_router/adapters/redis_options.hpp>

#include <boost/asio/ssl/context.hpp>
#include <boost/system/error_code.hpp>

#include <openssl/ssl.h>

#include <chrono>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace serial_router::detail::redis {

/// A URL and its options, checked, with the TLS files read. Immutable, and cheap to copy.
class Settings {
public:
    using TlsContext = boost::asio::ssl::context;

    Settings(std::string_view url, const RedisOptions& options)
        : endpoint_(parse_endpoint(url)), max_value_size_(options.max_value_size),
          near_cache_(options.near_cache),
          sentinel_login_(options.sentinel_user, options.sentinel_password) {
        // Half of what Redis accepts in one argument.
        constexpr std::size_t largest_value = std::size_t{256} << 20U;
        require(max_value_size_ > 0 && max_value_size_ <= largest_value,
                "max_value_size must be between 1 byte and 256 MiB");
        require(options.certificate_file.empty() == options.private_key_file.empty(),
                "certificate_file and private_key_file must be given together");
        require(sentinel_login_.user.empty() || endpoint_.topology == Topology::sentinel,
                "sentinel_user and sentinel_password need a redis+sentinel:// URL");
        if (near_cache_) {
            check(*near_cache_);
        }
        if (endpoint_.tls) {
            tls_ = std::make_shared<TlsContext>(TlsContext::tls_client);
            verify_server(options.ca_file);
            identify_client(options);
        } else {
            require(options.ca_file.empty() && options.certificate_file.empty(),
                    "TLS files need a rediss:// URL");
        }
    }

    [[nodiscard]] const Endpoint& endpoint() const noexcept { return endpoint_; }
    [[nodiscard]] bool is_cluster() const noexcept {
        return endpoint_.topology == Topology::cluster;
    }
    [[nodiscard]] std::size_t max_value_size() const noexcept { return max_value_size_; }
    [[nodiscard]] const std::optional<NearCache>& near_cache() const noexcept {
        return near_cache_;
    }
    [[nodiscard]] const Login& sentinel_login() const noexcept { return sentinel_login_; }

    /// Null without TLS.
    [[nodiscard]] TlsContext* tls() const noexcept { return tls_.get(); }

private:
    static void require(bool holds, const std::string& otherwise) {
        if (!holds) {
            throw std::invalid_argument("serial_router: bad RedisOptions: " + otherwise);
        }
    }

    static void check(const NearCache& limits) {
        constexpr std::size_t most_entries = 1'000'000'000;
        constexpr std::size_t most_bytes = std::numeric_limits<std::ptrdiff_t>::max();
        require(limits.max_entries > 0 && limits.max_entries <= most_entries,
                "near_cache.max_entries must be between 1 and a billion");
        require(limits.max_bytes > 0 && limits.max_bytes <= most_bytes,
                "near_cache.max_bytes must be positive");
        const auto staleness = limits.max_staleness.value_or(std::chrono::milliseconds{1});
        require(staleness.count() > 0 && staleness <= std::chrono::hours{1},
                "near_cache.max_staleness must be between 1 ms and an hour");
    }

    static void require_read(const std::string& file, boost::system::error_code error) {
        require(!error, "cannot use " + file + ": " + error.message());
    }

    // NOLINTBEGIN(bugprone-unused-return-value): `error` holds the same.
    void verify_server(const std::string& ca_file) {
        SSL_CTX_set_min_proto_version(tls_->native_handle(), TLS1_2_VERSION);
        tls_->set_verify_mode(boost::asio::ssl::verify_peer);
        boost::system::error_code error;
        if (ca_file.empty()) {
            tls_->set_default_verify_paths(error);
            require_read("the system's certificates", error);
        } else {
            tls_->load_verify_file(ca_file, error);
            require_read("ca_file " + ca_file, error);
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
        tls_->use_private_key_file(options.private_key_file, TlsContext::pem, error);
        require_read("private_key_file " + options.private_key_file, error);
    }
    // NOLINTEND(bugprone-unused-return-value)

    Endpoint endpoint_;
    std::size_t max_value_size_;
    std::optional<NearCache> near_cache_;
    Login sentinel_login_;
    std::shared_ptr<TlsContext> tls_;
};

} // namespace serial_router::detail::redis
