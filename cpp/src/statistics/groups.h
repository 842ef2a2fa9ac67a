// Rows that come in groups, such as the visits of one patient. Groups are independent of each
// other, and the rows of one are not. `groups` holds a number from 0 on for each row, with none
// skipped, or is empty if each row stands alone.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

Index CountGroups(const Indices& groups, Index rows);

// For each row, one of `count` sets, by its group's code. The sets are as independent as the groups
// are, so the sums of a pass stay small however many groups there are, and wherever their rows lie.
Indices DealGroups(const Vector& codes, Index count);

// A row for each group.
Matrix GroupSums(const Eigen::Ref<const Matrix>& values, const Indices& groups);

// What to multiply the residuals of units with these leverages by, as if each had been left out.
Vector LeaveOutFactors(const Vector& leverages);

// For each column, the correlation between two rows of one group, from 0 to 1.
Vector GroupCorrelations(const Matrix& values, const Vector& weights, const Indices& groups);

// The other rows in a typical row's group. With weights, those that count as much.
double GroupMates(const Vector& weights, const Indices& groups);

// How many times the variance of a sum of x times a residual exceeds that for independent rows
// (Moulton's factor), for the columns whose rows are most alike in a group. At least 1.
double DesignEffect(const Matrix& x, const Matrix& residuals, const Vector& weights,
                    const Indices& groups);

}  // namespace lsgdr
