#pragma once

#include "flash_sale/instance.hpp"
#include "http/site.hpp"
#include "support/keys.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

namespace bench {

/// One of every hundred requests is each of the rare kinds, and four are purchases. `turn` also
/// makes ids that were never seen before.
inline void send_soak_request(const shop::Instance& instance, shop::HttpClient& client,
                              std::int64_t turn, std::int64_t id) {
    const auto expect = [](unsigned status, const shop::Reply& reply) {
        if (reply.status != status) {
            throw std::runtime_error{"the soak got " + std::to_string(reply.status) + reply.body};
        }
    };
    const std::string product = shop::product_path(id);
    const std::string unseen = shop::product_path(1'000'000'000 + turn);
    const std::string number = std::to_string(id);
    switch (turn % 100) {
    case 0: expect(200, client.request("PUT", product, shop::product_body(1'000'000'000))); break;
    case 5: expect(204, client.request("DELETE", unseen)); break;
    case 10: expect(404, client.get(unseen)); break;
    case 15: expect(200, client.get("/products?ids=0,1," + number)); break;
    case 25: expect(200, client.request("POST", product + "/refresh")); break;
    case 30: expect(400, client.request("PUT", product, "{")); break;
    case 35: expect(200, instance.client().get("/healthz")); break;
    case 45: instance.client().send_bytes("GET /abandoned"); break;
    case 50:
        expect(201, client.request("POST", "/orders",
                                   R"({"items":[{"id":0,"quantity":1},{"quantity":1,"id":)" +
                                       number + "}]}"));
        break;
    case 55:
        expect(409, client.request("POST", product + "/purchase", shop::purchase_body(INT64_MAX)));
        break;
    case 20:
    case 40:
    case 60:
    case 80:
        expect(200, client.request("POST", product + "/purchase", shop::purchase_body(1)));
        break;
    default: expect(200, client.get(product));
    }
}

/// Sends every kind of request at a fixed rate, and prints the service's resident memory at each
/// tenth of the time. The ratio is that at the first tenth over the most that it reached.
inline void soak(const Site& site, std::int64_t seconds, std::int64_t rate) {
    const shop::Instance instance{site.add_tenant("soak")};
    site.stock("soak");
    shop::HttpClient client = instance.client();
    KeySource ids{Popularity::zipf, static_cast<std::size_t>(site.products())};

    std::cout << std::fixed << std::setprecision(2) << " seconds  requests  resident MiB\n";
    const auto start = std::chrono::steady_clock::now();
    std::int64_t turn = 0;
    double first = 0;
    double most = 0;
    for (int tenth = 1; tenth <= 10; ++tenth) {
        for (const std::int64_t id : ids.stream(static_cast<std::size_t>(seconds * rate / 10))) {
            std::this_thread::sleep_until(start +
                                          std::chrono::microseconds{1'000'000 * turn / rate});
            send_soak_request(instance, client, turn++, id);
        }
        const double mebibytes = instance.metric("process_resident_memory_bytes") / (1024 * 1024);
        first = tenth == 1 ? mebibytes : first;
        most = std::max(most, mebibytes);
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        std::cout << std::setw(8) << elapsed.count() << std::setw(10) << turn << std::setw(14)
                  << mebibytes << '\n'
                  << std::flush;
    }
    std::cout << "ratio http_soak " << first / most << '\n';
}

} // namespace bench
