# A project of its own, built against the installed library: one program for each source file.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(lsgdr 0.1 REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB programs *.cc ${MORE_PROGRAMS}/*.cc)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE lsgdr::lsgdr lsgdr::c Eigen3::Eigen Threads::Threads)
endforeach()
