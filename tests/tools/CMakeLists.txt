add_executable(list_operators ${PROJECT_SOURCE_DIR}/tools/list_operators.c)
target_link_libraries(list_operators PRIVATE tensmith_core)
add_test(NAME tools_operators_page_is_current
         COMMAND sh -c [["$0" | diff "$1" - || { echo "run make operators"; exit 1; }]]
                 $<TARGET_FILE:list_operators> ${PROJECT_SOURCE_DIR}/docs/operators.md)
