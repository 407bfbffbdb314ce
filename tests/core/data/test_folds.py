import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from insplearn import InputError
from insplearn.data.folds import random_folds
from insplearn.tasks.task import make_task


@given(st.lists(st.integers(0, 12), min_size=2, max_size=60), st.integers(2, 8), st.integers(0, 99))
def test_groups_stay_whole_and_no_fold_is_empty(groups, n_folds, seed):
    folds = random_folds(np.array(groups), n_folds, seed)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    assert len(set(folds)) == min(n_folds, len(set(groups)))


def test_replicates_and_exact_copies_share_a_fold_without_being_asked(films):
    doubled = films.iloc[np.tile(np.arange(30), 2)]
    copies = doubled.set_axis([f"s{number}" for number in range(60)])
    replicates = films.set_axis(doubled.index)
    for data in (copies, replicates):
        folds = make_task(data, "conductivity").folds
        assert (folds[:30] == folds[30:]).all()


def test_given_folds_may_not_cut_a_group(films):
    data = films.assign(batch=np.arange(60) // 6, fold=np.arange(60) % 5).with_roles(group="batch")
    with pytest.raises(InputError, match="different folds"):
        make_task(data, "conductivity", folds="fold")


def test_too_few_groups_for_inner_folds_is_said(films):
    task = make_task(films.assign(box=np.arange(60) % 2).with_roles(group="box"), "conductivity")
    assert len(set(task.folds)) == 2
    assert any("inner folds split by row" in each.message for each in task.assumptions)
