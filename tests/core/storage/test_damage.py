"""A damaged model file gives a clear error, and never a crash."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge

import insplearn
from insplearn import InputError
from insplearn.storage import skops_cache
from insplearn.storage.parts import UnusablePartError


def test_lost_bytes_are_named_as_damage(auto_result, tmp_path):
    insplearn.save_model(auto_result.model, path := tmp_path / "model")
    whole = path.read_bytes()
    for start in np.linspace(0, len(whole) - 100, 12).astype(int):
        path.write_bytes(whole[:start] + whole[start + 100 :])
        with pytest.raises(InputError, match="is damaged"):
            insplearn.load_model(path)


@pytest.mark.parametrize("fault", ["another owner", "too few inputs"])
def test_a_tree_that_could_read_past_its_rows_is_refused(fault):
    x = np.random.default_rng(0).normal(size=(30, 4))
    boosting = GradientBoostingRegressor(n_estimators=2).fit(x, x[:, 3])
    skops_cache.check_trees(boosting)
    if fault == "another owner":
        (owner := Ridge()).tree_ = boosting.estimators_[0, 0].tree_
        boosting.estimators_[0, 0] = owner
    else:
        boosting.n_features_in_ = 2
    with pytest.raises(UnusablePartError):
        skops_cache.check_trees(boosting)


def test_the_limit_on_size_holds_for_a_nested_archive(monkeypatch):
    cache = skops_cache.dump([np.zeros(1000)])
    monkeypatch.setattr(skops_cache, "MAX_BYTES", 1000)
    with pytest.raises(UnusablePartError, match="limit"):
        skops_cache.restore(cache)
