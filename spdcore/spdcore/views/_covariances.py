"""From a view's rows to real matrices."""

import torch
from torch import Tensor

from spdcore.data import ESTIMATORS, widened
from spdcore.spec import Estimator
from spdcore.views._filters import centred


def covariances(rows: Tensor, cosines: int, estimator: Estimator) -> Tensor:
    """The covariances of rows (..., n, columns), or their second moments beside some cosines."""
    columns = rows.shape[-1]
    times = (torch.arange(columns, dtype=rows.real.dtype) + 0.5) / columns
    basis = (2**0.5 * torch.cos(torch.pi * torch.arange(cosines)[:, None] * times)).to(rows.dtype)
    if estimator != "auto":
        # The user's estimator decides what becomes of the means, so the constant is left out.
        rows = torch.cat([rows, basis[1:].expand(*rows.shape[:-2], -1, -1)], -2)
        return torch.from_numpy(ESTIMATORS[estimator](widened(rows.numpy()))).to(rows.dtype)
    if cosines:
        rows = torch.cat([rows, basis.expand(*rows.shape[:-2], -1, -1)], -2)
    else:
        rows = centred(rows)
    return rows @ rows.mH / columns


def as_real_matrices(matrices: Tensor, real_part: bool) -> Tensor:
    """A Hermitian matrix becomes [[Re, −Im], [Im, Re]], or its real part."""
    if real_part or not matrices.is_complex():
        return matrices.real
    real, imaginary = matrices.real, matrices.imag
    return torch.cat([torch.cat([real, -imaginary], -1), torch.cat([imaginary, real], -1)], -2)
