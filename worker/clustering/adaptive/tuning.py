"""The tuned constants of the adaptive rules. None is a setting: no stream should need another.

Smaller ratios and sizes that serve a single step still stand beside that step.
"""

# Sizes. BLOCK, SAMPLE and RANK also shape a model's stored arrays.

BLOCK = 32  # records learnt together: enough to fill the vector units, few enough to follow drift
SAMPLE = 96  # records kept by each component, and outliers kept: enough to tell one group from two
FEWEST = 12  # records that make a component: noise hardly ever gives so many close together
RANK = 4  # factors in a covariance: exact up to five features, and most of the gain beyond
RECENT = 500.0  # records behind running rates and shares, which then err by about 5%
MEMORY = 5000.0  # records behind a shape: several daily cycles, so that a cycle is no change

# Which records a component takes.

GATE = 4.5  # deviations beyond its records' mean distance: keeps heavy tails, yet sees a step of 5
WANDER_GATE = 1.85  # times the usual distance, where records wander: an excursion is no news
CARRY = 0.79  # of the evidence lasts to the next record, in a stream that stays put more than this

# How features are read.

WHITE = 0.11  # autocorrelation that independent draws seldom show; at twice this, records wander
WANDER_FLOOR = 0.06  # of a wandering feature's variance: a smaller difference is no new regime
STREAM_FLOOR = 0.015  # of any feature's variance, among many: real data has gaps everywhere there
FLOOR_CAP = 3.0  # times the variance within components, or a distant cluster would blur the rest
SKEW = 2.0  # mean over geometric mean, beyond which a feature is bent; an exponential has 1.8

# When components are cut and fused. A cut's worth is the log-likelihood that it gains, as a share
# of what naming the side costs: 0.73 in a Gaussian, 1 in a uniform, and more across a valley.

SPLIT = 0.83  # the least worth, before caution: close groups look only uniform from afar
CAUTION = 0.41  # is added for each reason to doubt a cut: a sample's best cut can gain so by chance
FUSE = 0.88  # the worth below which two are one again: between a Gaussian's and a uniform's
SMALLEST = 0.036  # share of the records down to which cuts are tried freely: about 30 components

# When clusters change.

SIGNIFICANCE = 3.0  # standard errors that make a difference real: tests repeat, so 2 is too few
DIP = 0.39  # nats of density that part two clusters: Gaussians 3 deviations apart have about that
NEAR = 7.25  # deviations between two components, beyond which no count is needed to part them
CHANGE = 2.0  # radii that a center moves, or the factor by which variances change, for an event
PATIENCE = 30.0  # usual gaps without records that end a component: far more than chance gives
PRESENT = 3.75  # recent records that show a component to be there: noise strays in singly
LINGER = 8.0  # half-lives for which outliers are kept, and for which a regime may be away
