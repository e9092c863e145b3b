# Checks that the shared library exports the headers' functions, and nothing else.
execute_process(COMMAND ${NM} --dynamic --defined-only ${LIBRARY} OUTPUT_VARIABLE table)
string(REGEX MATCHALL "[^ \n]+\n" exported "${table}")
list(TRANSFORM exported STRIP)
list(FILTER exported EXCLUDE REGEX "^_") # the linker's and the sanitizers'

file(GLOB headers ${HEADERS}/*.h)
foreach(file IN LISTS headers)
  file(READ ${file} text)
  string(APPEND header "${text}")
endforeach()
string(REGEX MATCHALL "\nTSM_API [^(]+" declared "${header}")
list(TRANSFORM declared REPLACE ".*[ *]" "")

list(SORT exported)
list(SORT declared)
if(NOT exported OR NOT exported STREQUAL declared)
  message(FATAL_ERROR "exported: ${exported}\ndeclared: ${declared}")
endif()
