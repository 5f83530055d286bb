"""Connected components of a graph."""

import numpy as np
import scipy

from reportgen.stats.arrays import Ints


def components(left: Ints, right: Ints, size: int) -> Ints:
    """The connected component of each of `size` nodes, where `left[i]` is linked to `right[i]`.

    >>> components(np.array([0, 3]), np.array([2, 2]), 4).tolist()
    [0, 1, 0, 0]
    """
    links = scipy.sparse.coo_array((np.ones(len(left)), (left, right)), shape=(size, size))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]
