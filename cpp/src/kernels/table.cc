// Compiled once for each instruction set, with LSGDR_TABLE and LSGDR_TABLE_NAME set by the build.
#include "kernels/centring.h"
#include "kernels/elementwise.h"
#include "kernels/link_loops.h"
#include "kernels/neighbour_loops.h"
#include "kernels/product.h"
#include "kernels/projection.h"
#include "kernels/radial.h"
#include "kernels/tridiagonal.h"

namespace lsgdr::kernels {

const Table LSGDR_TABLE = {LSGDR_TABLE_NAME, Multiply,
                           MapOuterSum<Exp>, MapOuterSum<PositivePart>,
                           Centre,           FlooredProduct,
                           Tridiagonalise,   ApplyReflectors,
                           Diagonalise,      LeafDistances,
                           PartnerDots,      PartnerSums,
                           LogisticLoss,     ProjectCentred,
                           MapOuterSum<Log>, SoftmaxRows,
                           GaussianBumps,    MixtureOfSize<kMostGaussians>,
                           AddWeightedDots,  MultiplyUpper,
                           FactorAndInvert,  MapRadial,
                           AxialDistances,   AxialSums};

}  // namespace lsgdr::kernels
