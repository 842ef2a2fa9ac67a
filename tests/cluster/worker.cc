// Uses nothing of the library but SumChunk.
#include "rows.h"

int main() { Write("sums", lsgdr::SumChunk(Read("pass"), Rows().View(), 0)); }
