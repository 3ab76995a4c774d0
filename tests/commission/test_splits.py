import numpy as np
import pytest

from worker.commission.splits import Splitter
from worker.errors import FixInputError

CLASSES = np.repeat([0, 1], [60, 40])


def test_blocks_keep_each_class_in_order():
    folds = Splitter("blocks", 0).folds(CLASSES)
    assert folds[1].test.tolist() == [*range(6, 12), *range(64, 68)]
    assert Splitter("blocks", 0).holdouts(CLASSES)["80:20"].test.tolist() == [
        *range(48, 60),
        *range(92, 100),
    ]


def test_shuffled_folds_are_stratified_and_follow_the_seed():
    one, same, other = (Splitter("shuffled", seed).folds(CLASSES) for seed in (1, 1, 2))
    assert one[0].test.tolist() == same[0].test.tolist() != other[0].test.tolist()
    assert all(np.bincount(CLASSES[fold.test]).tolist() == [6, 4] for fold in one)
    assert sorted(np.concatenate([fold.test for fold in one])) == list(range(100))
    half = Splitter("shuffled", 1).holdouts(CLASSES)["50:50"].test
    assert np.bincount(CLASSES[half]).tolist() == [30, 20]
    assert half.min() < 30


def test_time_never_trains_on_the_future():
    splitter = Splitter("time", 0)
    folds = [*splitter.folds(CLASSES), *splitter.holdouts(CLASSES).values()]
    assert len(folds) == 13
    assert all(fold.train.max() < fold.test.min() for fold in folds)


@pytest.mark.parametrize("split", ["blocks", "shuffled"])
def test_a_group_is_never_on_both_sides(split):
    groups, splitter = np.arange(100) % 7, Splitter(split, 0)
    folds = [*splitter.folds(CLASSES, groups), *splitter.holdouts(CLASSES, groups).values()]
    assert len(folds) == 7 + 3
    for train, test in folds:
        assert len(train) + len(test) == 100
        assert not set(groups[train]) & set(groups[test])


def test_holdouts_of_groups_are_stratified():
    half = Splitter("blocks", 0).holdouts(CLASSES, np.arange(100) // 10)["50:50"]
    assert half.test.tolist() == [*range(30, 60), *range(80, 100)]


def test_what_cannot_be_divided_is_refused():
    with pytest.raises(FixInputError, match="no class has two rows"):
        Splitter("blocks", 0).folds(np.arange(5))
    with pytest.raises(FixInputError, match="one group"):
        Splitter("blocks", 0).folds(CLASSES, np.zeros(100, int))
