#pragma once

#include <boost/algorithm/hex.hpp>

#include <openssl/evp.h>

#include <array>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>

namespace serial_router::detail::redis {

[[nodiscard]] inline std::string hex_digest(std::string_view bytes, const EVP_MD* algorithm) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, algorithm, nullptr) != 1) {
        throw std::runtime_error("serial_router: OpenSSL failed to compute a digest");
    }
    std::string text;
    boost::algorithm::hex_lower(digest.begin(), digest.begin() + size, std::back_inserter(text));
    return text;
}

} // namespace serial_router::detail::redis
