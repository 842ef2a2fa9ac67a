"""The classic methods of sufficient dimension reduction, with the interface of `LSGDR`.

All work on whitened inputs, and all take numbers, several numbers or class labels as y. They share
the parameters ``n_components``, ``target_type``, ``random_state``, ``n_jobs`` and ``verbose`` with
`LSGDR`, and have these attributes:

components_ : ndarray of shape (k, d)
    The directions, in the units of X. Their projections are uncorrelated. Multiplied by the
    columns' standard deviations, each has unit length and a positive largest entry.
mean_, n_components_
eigenvalues_ : ndarray of shape (d,)
    Of the method's matrix for whitened inputs, decreasing.
feature_importances_ : ndarray of shape (d,)
    Squared standardised loadings, weighted by the k eigenvalues and scaled to sum to 1.
rank_ : int
    The number of whitened inputs.
"""

from ._kernel import GKDR, LSDR
from ._local_linear import MAVE, OPG
from ._moments import DR, PHD, SAVE, SIR

__all__ = ["DR", "GKDR", "LSDR", "MAVE", "OPG", "PHD", "SAVE", "SIR"]
