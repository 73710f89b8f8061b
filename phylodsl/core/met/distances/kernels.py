"""The sum of the absolute entries of a product of matrices, which is never written out."""

from phylodsl.core.arrays import Floats
from phylodsl.core.kernels import fast_kernel


@fast_kernel
def absolute_sum(left: Floats, right: Floats, partial: Floats) -> float:
    """Rows come in twos and inner terms in fours, so that each load serves several products.

    `partial` is two rows of zeros.
    """
    total, rank = 0.0, len(right)
    for i in range(0, len(left), 2):
        for r in range(0, rank, 4):
            a0, a1, a2, a3 = left[i, r], left[i, r + 1], left[i, r + 2], left[i, r + 3]
            b0, b1 = left[i + 1, r], left[i + 1, r + 1]
            b2, b3 = left[i + 1, r + 2], left[i + 1, r + 3]
            if r + 4 < rank:
                keep = 1.0 if r else 0.0
                for j in range(right.shape[1]):
                    w, x, y, z = right[r, j], right[r + 1, j], right[r + 2, j], right[r + 3, j]
                    partial[0, j] = keep * partial[0, j] + a0 * w + a1 * x + a2 * y + a3 * z
                    partial[1, j] = keep * partial[1, j] + b0 * w + b1 * x + b2 * y + b3 * z
            else:
                for j in range(right.shape[1]):
                    w, x, y, z = right[r, j], right[r + 1, j], right[r + 2, j], right[r + 3, j]
                    total += abs(partial[0, j] + a0 * w + a1 * x + a2 * y + a3 * z)
                    total += abs(partial[1, j] + b0 * w + b1 * x + b2 * y + b3 * z)
    return total
