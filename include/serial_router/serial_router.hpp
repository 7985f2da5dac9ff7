#pragma once

// The router, its concepts and `MemoryCache`. Adapters for databases and Redis are included apart.

#ifndef __cpp_concepts
#error "serial_router needs C++20: compile with -std=c++20 or later"
#endif

#include <serial_router/adapter_context.hpp>
#include <serial_router/cache.hpp>
#include <serial_router/error.hpp>
#include <serial_router/memory_cache.hpp>
#include <serial_router/per_worker.hpp>
#include <serial_router/router.hpp>
#include <serial_router/store.hpp>
