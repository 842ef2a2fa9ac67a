#pragma once

// Everything without this mark is hidden in the shared library.
#define LSGDR_EXPORT __attribute__((visibility("default")))
