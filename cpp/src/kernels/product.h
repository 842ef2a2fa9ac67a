// Matrix products. A strip of `a` is packed to stay in the first-level cache while `b` streams
// past it. Each entry is summed in one fixed order, so it does not depend on its neighbours.
#pragma once

#include "kernels/simd.h"

namespace lsgdr::kernels {

constexpr Size kStripRows = kTileVectors * kLanes;
constexpr Size kPanelColumns = 480;

struct Tile {
  Size depth;
  double* strip;
  Strided b;
  double* c;
  Size c_stride;
  Size last_lanes;
  double scale;
  bool accumulate;
};

// With `Packs`, the tile fills the strip from `source`, which hides the wait for its memory.
template <int Vectors, int Columns, bool Packs = false>
static void MultiplyTile(const Tile& tile, Strided source = {}) {
  Pack sums[Columns][Vectors] = {};
  double* a = tile.strip;
  const double* b = tile.b.data;
  const Size across = tile.b.col_stride;
  const Size down = tile.b.row_stride;
  for (Size left = tile.depth; left > 0; --left, a += kStripRows, b += down) {
    Pack column[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      column[v] = Load((Packs ? source.data : a) + v * kLanes);
      if constexpr (Packs) Store(a + v * kLanes, column[v]);
    }
    if constexpr (Packs) source.data += source.col_stride;
#pragma GCC unroll 8
    for (int j = 0; j < Columns; ++j) {
      const Pack factor = Splat(b[j * across]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[j][v] = MultiplyAdd(column[v], factor, sums[j][v]);
    }
  }
  const Tile end = tile;  // A copy, since the stores below could alias the original.
#pragma GCC unroll 8
  for (int j = 0; j < Columns; ++j) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      double* c = end.c + j * end.c_stride + v * kLanes;
      const Size lanes = v + 1 == Vectors ? end.last_lanes : kLanes;
      const Pack before = end.accumulate ? LoadFirst(c, lanes) : Pack{};
      StoreFirst(c, MultiplyAdd(sums[j][v], Splat(end.scale), before), lanes);
    }
  }
}

template <int Vectors = kTileVectors, int Columns = kTileColumns>
static inline void MultiplyTileOfSize(Size vectors, Size columns, const Tile& tile) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return MultiplyTileOfSize<Vectors - 1, Columns>(vectors, columns, tile);
  }
  if constexpr (Columns > 1) {
    if (columns < Columns) return MultiplyTileOfSize<Vectors, Columns - 1>(vectors, columns, tile);
  }
  MultiplyTile<Vectors, Columns>(tile);
}

static inline void PackStrip(Strided a, Size rows, Size depth, double* strip) {
  if (a.row_stride == 1 && rows == kStripRows) {
    for (Size p = 0; p < depth; ++p) {
#pragma GCC unroll 4
      for (int v = 0; v < kTileVectors; ++v) {
        Store(strip + p * kStripRows + v * kLanes, Load(a.data + p * a.col_stride + v * kLanes));
      }
    }
    return;
  }
  if (a.row_stride == 1) {
    for (Size p = 0; p < depth; ++p) {
      for (Size i = 0; i < rows; i += kLanes) {
        Store(strip + p * kStripRows + i,
              LoadFirst(a.data + p * a.col_stride + i, Least(kLanes, rows - i)));
      }
    }
    return;
  }
  for (Size i = 0; i < rows; i += kLanes) {
    // Lanes past the last row repeat it, and their sums are never stored.
    const double* lanes[kLanes];
    for (Size lane = 0; lane < kLanes; ++lane) {
      lanes[lane] = a.data + Least(i + lane, rows - 1) * a.row_stride;
    }
    for (Size p = 0; p < depth; ++p) {
      Pack pack{};
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) pack[lane] = lanes[lane][p * a.col_stride];
      Store(strip + p * kStripRows + i, pack);
    }
  }
}

static inline Strided Offset(Strided matrix, Size row, Size col) {
  return {matrix.data + row * matrix.row_stride + col * matrix.col_stride, matrix.row_stride,
          matrix.col_stride};
}

// Adds the terms from `p` on to `rows` rows from `i` on, in the columns from `j` to before `end`.
static inline void MultiplyStrip(const Product& product, Size p, Size i, Size rows, Size j,
                                 Size end) {
  alignas(64) double strip[kStripRows * kStripDepth];
  const Size depth = Least(kStripDepth, product.k - p);
  const Size vectors = (rows + kLanes - 1) / kLanes;
  const auto tile = [&](Size skipped) {
    return Tile{depth,
                strip + skipped * kLanes,
                Offset(product.b, p, j),
                product.c + j * product.c_stride + i + skipped * kLanes,
                product.c_stride,
                rows - (vectors - 1) * kLanes,
                product.scale,
                product.accumulate || p > 0};
  };
  const Strided a = Offset(product.a, i, p);
  if (a.row_stride == 1 && rows == kStripRows && end - j >= kTileColumns) {
    MultiplyTile<kTileVectors, kTileColumns, true>(tile(0), a);
    j += kTileColumns;
  } else {
    PackStrip(a, rows, depth, strip);
  }
  for (; j < end; j += kTileColumns) {
    const Size skipped = product.lower_only && j > i ? (j - i) / kLanes : 0;
    MultiplyTileOfSize(vectors - skipped, end - j, tile(skipped));
  }
}

// A tall `a` is then read once, so it is read down its columns, as memory prefers.
constexpr Size kThinColumns = 4;
constexpr Size kThinRows = 256;

// Adds `Terms` terms from `p` on to the sums of some rows from `i` on.
template <int Terms>
static inline void AddThinTerms(const Product& product, Size p, Size i, Size rows, double* sums) {
  const Strided a = Offset(product.a, i, p);
  for (Size j = 0; j < product.n; ++j, sums += kThinRows) {
    Pack factors[Terms];
#pragma GCC unroll 4
    for (int t = 0; t < Terms; ++t) factors[t] = Splat(*Offset(product.b, p + t, j).data);
    ForEachPack(rows, [&](Size r, Size lanes) __attribute__((always_inline)) {
      Pack sum = Load(sums + r);
#pragma GCC unroll 4
      for (int t = 0; t < Terms; ++t)
        sum = MultiplyAdd(LoadFirst(a.data + t * a.col_stride + r, lanes), factors[t], sum);
      Store(sums + r, sum);
    });
  }
}

// It gives the bits of the tiles.
static void MultiplyThin(const Product& product) {
  for (Size first = 0; first < product.k; first += kStripDepth) {
    const Size end = Least(first + kStripDepth, product.k);
    for (Size i = 0; i < product.m; i += kThinRows) {
      const Size rows = Least(kThinRows, product.m - i);
      alignas(64) double sums[kThinColumns * kThinRows];
      for (Size r = 0; r < product.n * kThinRows; r += kLanes) Store(sums + r, Pack{});
      Size p = first;
      for (; p + 4 <= end; p += 4) AddThinTerms<4>(product, p, i, rows, sums);
      for (; p < end; ++p) AddThinTerms<1>(product, p, i, rows, sums);
      for (Size j = 0; j < product.n; ++j) {
        double* c = product.c + j * product.c_stride + i;
        ForEachPack(rows, [&](Size r, Size lanes) __attribute__((always_inline)) {
          const Pack before = product.accumulate || first > 0 ? LoadFirst(c + r, lanes) : Pack{};
          StoreFirst(c + r,
                     MultiplyAdd(Load(sums + j * kThinRows + r), Splat(product.scale), before),
                     lanes);
        });
      }
    }
  }
}

static void Multiply(const Product& product) {
  if (product.n <= kThinColumns && product.m >= kThinRows && product.a.row_stride == 1)
    return MultiplyThin(product);
  for (Size p = 0; p < product.k; p += kStripDepth) {
    for (Size panel = 0; panel < product.n; panel += kPanelColumns) {
      const Size panel_end = Least(panel + kPanelColumns, product.n);
      for (Size i = product.lower_only ? panel : 0, rows = 0; i < product.m; i += rows) {
        // In a triangle, the rows that do not fill a vector go first, where they are shortest.
        const Size ragged = product.lower_only ? (product.m - i) % kLanes : 0;
        rows = ragged > 0 ? ragged : Least(kStripRows, product.m - i);
        MultiplyStrip(product, p, i, rows, panel,
                      product.lower_only ? Least(panel_end, i + rows) : panel_end);
      }
    }
  }
}

}  // namespace lsgdr::kernels
