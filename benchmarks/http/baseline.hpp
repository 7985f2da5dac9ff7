#pragma once

namespace bench {

/// The inventory service, with its arguments and its HTTP code, on blocking cache-aside. It needs
/// PostgreSQL, and Redis on a loopback port.
int run_cache_aside_service(int argc, char** argv);

} // namespace bench
