"""The paper's rules, word for word and slowly: raw sums, and every cluster tested each time."""

from itertools import combinations

import numpy as np

ALPHA = 10


def redistribute(histogram, old, new):
    """Section 2.2: each old bin gives to each new one by their intersection."""
    result = np.zeros(ALPHA)
    old_edges, new_edges = np.linspace(*old, ALPHA + 1), np.linspace(*new, ALPHA + 1)
    if old[0] == old[1]:
        result[bin_number(old[0], *new)] = histogram.sum()
        return result
    for i in range(ALPHA):
        common = np.minimum(old_edges[i + 1], new_edges[1:]) - np.maximum(
            old_edges[i], new_edges[:-1]
        )
        result += histogram[i] * common.clip(0) / (old_edges[i + 1] - old_edges[i])
    return result


def bin_number(value, left, right):
    return 0 if left == right else min(int(ALPHA * ((value - left) / (right - left))), ALPHA - 1)


class FCH:
    def __init__(self, x):
        self.w, self.fc1, self.fc2 = 1.0, x.copy(), x * x
        self.ranges = [(value, value) for value in x]
        self.h = np.zeros((len(x), ALPHA))
        self.h[:, 0] = 1
        self.id, self.active, self.announced = None, False, None

    @property
    def center(self):
        return self.fc1 / self.w

    @property
    def radius(self):
        varies = np.array([left < right for left, right in self.ranges])
        return np.sqrt((self.fc2 / self.w - self.center**2).clip(0)) * varies

    @property
    def sd(self):
        return self.radius.mean()

    def distance(self, x):
        floor = np.maximum(1e-6 * self.sd, 1e-12 * np.abs(self.center)).clip(1e-150)
        return np.mean(np.abs(self.center - x) / np.maximum(self.radius, floor))

    def fade(self, factor):
        self.w, self.fc1, self.fc2, self.h = (
            v * factor for v in (self.w, self.fc1, self.fc2, self.h)
        )

    def merge(self, other):
        self.w, self.fc1, self.fc2 = self.w + other.w, self.fc1 + other.fc1, self.fc2 + other.fc2
        for j, (mine, theirs) in enumerate(zip(self.ranges, other.ranges, strict=True)):
            both = min(mine[0], theirs[0]), max(mine[1], theirs[1])
            own = self.h[j] if both == mine else redistribute(self.h[j], mine, both)
            self.h[j], self.ranges[j] = own + redistribute(other.h[j], theirs, both), both

    def valleys(self):
        for j, h in enumerate(self.h.tolist()):
            for i in range(1, ALPHA - 1):
                peak = min(max(h[:i]), max(h[i + 1 :]))
                expected = (h[i] + peak) / 2
                if h[i] < peak and (chi := 2 * (h[i] - expected) ** 2 / expected) >= 3.84:
                    # Among equals: the first feature, then the bin nearest the lower peak.
                    order = -i if i < h.index(max(h)) else i - 2 * ALPHA
                    yield 1 - h[i] / peak, chi, -j, order, i

    def deepest_valley(self):
        valleys = list(self.valleys())
        for key in (0, 1):  # by depth, then by significance; rounding does not decide
            most = max((v[key] for v in valleys), default=0)
            valleys = [v for v in valleys if v[key] >= most - 1e-9 * max(most, 1)]
        return max(valleys, key=lambda v: v[2:], default=None)

    def part(self, j, left, right):
        part = FCH(self.center)
        part.ranges = [(left, right) if k == j else old for k, old in enumerate(self.ranges)]
        kept = redistribute(self.h[j], self.ranges[j], (left, right))
        part.w = kept.sum()
        part.h = self.h * part.w / self.w
        part.h[j] = kept
        for k, (low, high) in enumerate(part.ranges):
            edges = np.linspace(low, high, ALPHA + 1)
            a, b = edges[:-1], edges[1:]
            part.fc1[k], part.fc2[k] = (
                part.h[k] @ (a + b) / 2,
                part.h[k] @ (a * a + a * b + b * b) / 3,
            )
        return part

    def described(self):
        return self.id, self.w, self.center, self.radius


def between(a, b):
    return np.mean(np.abs(a.center - b.center))


class NaiveEStream:
    def __init__(self, maximum_cluster=10, decay_rate=0.1, radius_factor=3):
        self.maximum_cluster, self.radius_factor = maximum_cluster, radius_factor
        self.fading = 2 ** (-decay_rate / 100)
        self.fch, self.s, self.ids = [], set(), 0
        self.labels, self.distances, self.events = [], [], []

    def process(self, points):
        for x in points:
            self.place(x)
            self.fading_all()
            self.check_split()
            self.merge_overlap_cluster()
            self.limit_maximum_cluster()
            self.flag_active_cluster()
        return self

    def report(self, kind, before, after=()):
        for c in after:
            if c.id is None:
                c.id, self.ids = self.ids, self.ids + 1
            c.active, c.announced = True, c.described()
        self.events.append((kind, len(self.labels) - 1, before, [c.described() for c in after]))

    def place(self, x):
        closest = min((c for c in self.fch if c.active), key=lambda c: c.distance(x), default=None)
        self.distances.append(closest.distance(x) if closest else np.nan)
        if not self.distances[-1] < self.radius_factor:
            self.labels.append(-1)
            self.fch.append(FCH(x))
            return
        self.labels.append(closest.id)
        closest.merge(FCH(x))
        _, _, center, radius = closest.announced
        small, large = sorted([closest.sd, radius.mean()])
        if closest.distance(center) > 1 or large > 1.5 * small:
            self.report("self_evolution", [closest.announced], [closest])

    def fading_all(self):
        for c in self.fch:
            c.fade(self.fading)
        for c in [c for c in self.fch if c.w < 0.1]:
            self.fch.remove(c)

    def check_split(self):
        for i, c in enumerate(list(self.fch)):
            if c.active and (valley := c.deepest_valley()):
                j, (left, right) = -valley[2], c.ranges[-valley[2]]
                cut = left + (valley[-1] + 0.5) * (right - left) / ALPHA
                heavy, light = sorted(
                    [c.part(j, left, cut), c.part(j, cut, right)], key=lambda p: -p.w
                )
                heavy.id = c.id
                self.fch[i] = heavy
                self.fch.append(light)
                self.report("split", [c.described()], [heavy, light])
                self.s.add(frozenset([heavy.id, light.id]))

    def merge_overlap_cluster(self):
        while True:
            pairs = [
                (a, b) for a, b in combinations(self.fch, 2) if between(a, b) < 1.25 * (a.sd + b.sd)
            ]
            self.s &= {frozenset([a.id, b.id]) for a, b in pairs}
            pairs = [(a, b) for a, b in pairs if frozenset([a.id, b.id]) not in self.s]
            if not pairs:
                return
            self.merge(*min(pairs, key=lambda pair: between(*pair)))

    def limit_maximum_cluster(self):
        while len(self.fch) > self.maximum_cluster:
            self.merge(*min(combinations(self.fch, 2), key=lambda pair: between(*pair)))

    def merge(self, a, b):
        survivor, other = sorted([a, b], key=lambda c: (not c.active, -c.w))
        before = [survivor.described(), other.described()]
        survivor.merge(other)
        self.fch.remove(other)
        if other.active:
            self.report("merge", before, [survivor])

    def flag_active_cluster(self):
        for c in self.fch:
            if c.w >= 5 and not c.active:
                self.report("appearance", [], [c])
            elif c.w < 5 and c.active:
                c.active = False
                self.report("disappearance", [c.described()])
