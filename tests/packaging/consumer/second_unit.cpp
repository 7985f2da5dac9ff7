// The link fails if a header defines something that is not inline.

#include <serial_router/adapters/sqlite.hpp>
#include <serial_router/serial_router.hpp>

#ifdef WITH_REDIS
#include <serial_router/adapters/redis.hpp>
#endif
