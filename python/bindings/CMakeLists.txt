find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE lsgdr_objects)
# Glue gains nothing from more, and compiles in half the time.
target_compile_options(_core PRIVATE -O1)
install(TARGETS _core LIBRARY DESTINATION lsgdr_native COMPONENT python)
