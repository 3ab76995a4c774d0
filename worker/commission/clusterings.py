"""The clustering methods. Each gives a cluster number for every training row."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.linalg import eigh
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import squareform
from sklearn.cluster import Birch, KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances, silhouette_score
from sklearn.neighbors import kneighbors_graph

from worker.clustering.arrays import Floats, Integers
from worker.clustering.model import EStream
from worker.commission.training import Training
from worker.errors import FixInputError

COUNTS_TRIED = 8
KEPT_VARIANCE = 0.95
GRAPH_NEIGHBOURS = 10

# Gives a clustering of the points for each count.
Clusterer = Callable[[Floats, list[int], int], Iterator[Integers]]


def kmeans(points: Floats, counts: list[int], seed: int) -> Iterator[Integers]:
    for count in counts:
        yield KMeans(count, n_init=1, random_state=seed).fit_predict(points)


def kmeans_pca(points: Floats, counts: list[int], seed: int) -> Iterator[Integers]:
    return kmeans(PCA(KEPT_VARIANCE).fit_transform(points), counts, seed)


def minibatch(points: Floats, counts: list[int], seed: int) -> Iterator[Integers]:
    for count in counts:
        model = MiniBatchKMeans(count, batch_size=256, n_init=1, random_state=seed)
        yield model.fit_predict(points)


def birch(points: Floats, counts: list[int], seed: int) -> Iterator[Integers]:
    """As `Birch(n_clusters=count)`, with one tree and one linkage for all counts."""
    threshold = 0.5 * np.sqrt(points.var(axis=0).mean())
    for _ in range(20):  # outliers can squeeze all other rows into a few leaves
        tree = Birch(threshold=threshold, n_clusters=None).fit(points)
        if len(tree.subcluster_centers_) >= max(counts):
            break
        threshold /= 2
    linkage = ward(squareform(euclidean_distances(tree.subcluster_centers_), checks=False))
    for count in counts:
        yield fcluster(linkage, count, "maxclust")[tree.labels_]


def spectral(points: Floats, counts: list[int], seed: int) -> Iterator[Integers]:
    """As `SpectralClustering` on a neighbour graph, with one embedding for all counts.

    The solver is dense, because the sparse one is slow or fails on a graph in many pieces.
    """
    graph = kneighbors_graph(points, min(GRAPH_NEIGHBOURS, len(points)), include_self=True)
    matrix, degrees = laplacian((graph + graph.T).toarray(), normed=True, return_diag=True)
    embedding = eigh(matrix, subset_by_index=[0, max(counts) - 1])[1] / degrees[:, None]
    for count in counts:
        yield from kmeans(embedding[:, :count], [count], seed)


def best_by_silhouette(clusterer: Clusterer, training: Training) -> Integers:
    """Rows outside the sample join the cluster of their nearest row in it."""
    classes, sample = len(training.names), training.sample
    distinct = len(np.unique(training.point_numbers[sample]))
    most = min(max(20, 5 * classes), distinct, len(sample) // 2)
    found = []
    if most > classes:
        counts = np.unique(np.geomspace(classes + 1, most, COUNTS_TRIED).round().astype(int))
        clusterings = clusterer(training.points[sample], counts.tolist(), training.seed)
        found = [clusters for clusters in clusterings if len(np.unique(clusters)) > classes]
    if not found:
        raise FixInputError(
            f"{len(sample)} rows, {distinct} of them distinct, are too few for more clusters "
            f"than the {classes} classes, at two rows a cluster"
        )
    distances = training.sample_distances
    best = max(found, key=lambda each: silhouette_score(distances, each, metric="precomputed"))
    return best[training.nearest_sampled]


def estream(training: Training) -> Integers:
    """The outliers, -1, are one more cluster."""
    model = EStream()
    order = np.random.default_rng(training.seed).permutation(len(training.points))
    model.process(training.points[order])
    return model.predict(training.points)
