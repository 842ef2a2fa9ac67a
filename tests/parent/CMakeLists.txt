# A project that includes lsgdr by add_subdirectory, and whose own settings must survive that.
cmake_minimum_required(VERSION 3.20)
project(parent LANGUAGES CXX)

add_subdirectory(../.. lsgdr)

add_library(own ../consumer/exchange.cc)
target_link_libraries(own PRIVATE lsgdr::lsgdr)
get_target_property(type own TYPE)
if(NOT type STREQUAL STATIC_LIBRARY OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "lsgdr left the parent with a ${type} and build type '${CMAKE_BUILD_TYPE}'.")
endif()
