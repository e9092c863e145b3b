add_executable(api_api test_api.c)
target_link_libraries(api_api PRIVATE tensmith_static test_support)
add_test(NAME api_api COMMAND api_api)
set_tests_properties(api_api PROPERTIES ENVIRONMENT TENSMITH_CACHE=${PROJECT_BINARY_DIR}/cache)

add_test(NAME api_exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:tensmith>
                 -DHEADER=${PROJECT_SOURCE_DIR}/include/tensmith/tensmith.h -P
                 ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
