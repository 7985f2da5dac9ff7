#include "inventory_service/http/metrics.hpp"

#include <fstream>
#include <sstream>

#include <unistd.h>

namespace shop::http {

std::string Metrics::text() const {
    std::ostringstream page;
    page << "# HELP http_responses_total Responses, by status code.\n"
            "# TYPE http_responses_total counter\n";
    for (std::size_t status = 0; status < responses_by_status.size(); ++status) {
        if (const std::uint64_t count = responses_by_status[status]; count > 0) {
            page << "http_responses_total{code=\"" << status << "\"} " << count << '\n';
        }
    }
    page << "# HELP http_connections Open connections of clients.\n"
            "# TYPE http_connections gauge\n"
            "http_connections "
         << connections << '\n';

    long all_pages = 0;
    long resident_pages = 0;
    if (std::ifstream memory{"/proc/self/statm"}; memory >> all_pages >> resident_pages) {
        page << "# HELP process_resident_memory_bytes Resident memory size in bytes.\n"
                "# TYPE process_resident_memory_bytes gauge\n"
                "process_resident_memory_bytes "
             << resident_pages * ::sysconf(_SC_PAGESIZE) << '\n';
    }
    return page.str();
}

} // namespace shop::http
