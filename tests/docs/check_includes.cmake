# The rule of docs/architecture.md: the core includes no adapter and nothing of testing/, and an
# adapter includes none of the core's detail/.
cmake_minimum_required(VERSION 3.25)

set(library "${ROOT}/include/serial_router")
file(GLOB_RECURSE headers RELATIVE "${library}" "${library}/*")
foreach(header IN LISTS headers)
    if(header MATCHES "^adapters/")
        set(forbidden "detail|testing")
    elseif(header MATCHES "^testing/")
        set(forbidden "adapters")
    else()
        set(forbidden "adapters|testing")
    endif()
    file(STRINGS "${library}/${header}" lines REGEX "^#include <serial_router/(${forbidden})/")
    if(lines)
        message(SEND_ERROR "${header} must not ${lines}")
    endif()
endforeach()
