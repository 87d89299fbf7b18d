"""The guarantees by simulation, and the metrics against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from calibration.errors import CalibrationError
from calibration.methods import BestF1, Default, FalseReject, LeastCost, MissRate
from calibration.statistics.conformal import Rate, count_needed, rank_for
from calibration.statistics.localisation import PixelTally
from calibration.statistics.metrics import Measures

NONE = np.array([])
DISTRIBUTIONS = [stats.norm(), stats.cauchy(), stats.poisson(4)]  # the last is full of ties


def true_rates(method, distribution, count, runs=4000):
    draws = distribution.rvs((runs, count), random_state=0).astype(float)
    gammas = np.array([method.choose(good, NONE).gamma for good in draws])
    return distribution.cdf(np.nextafter(gammas, -np.inf))


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize(("count", "rate"), [(19, 0.05), (99, 0.01), (250, 0.02)])
def test_the_expected_false_reject_rate_holds(distribution, count, rate):
    rates = true_rates(FalseReject(rate=rate), distribution, count)
    assert rates.mean() <= rate + 3 * rates.std() / len(rates) ** 0.5
    if distribution is not DISTRIBUTIONS[-1]:
        assert rates.mean() > 0.9 * rate  # and it is not bought with needless misses


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize(("count", "rate"), [(299, 0.01), (200, 0.05)])
def test_the_rate_holds_with_the_stated_confidence(distribution, count, rate):
    rates = true_rates(FalseReject(rate=rate, confidence=0.95), distribution, count)
    assert (rates <= rate).mean() >= 0.95 - 3 * (0.95 * 0.05 / len(rates)) ** 0.5


@pytest.mark.parametrize("distribution", [stats.norm(), stats.gumbel_l(), stats.cauchy()])
@pytest.mark.parametrize("count", [19, 100])
def test_the_default_rules_stated_rate_holds_on_average(distribution, count):
    draws = distribution.rvs((1000, count), random_state=0)
    choices = [Default().choose(good, NONE) for good in draws]
    excess = np.array([distribution.cdf(c.gamma) - c.false_reject for c in choices])
    assert excess.mean() <= 3 * excess.std() / len(excess) ** 0.5


def test_the_miss_rate_holds():
    draws = np.random.default_rng(0).normal(size=(3000, 39))
    gammas = [MissRate(rate=0.05).choose(NONE, defective).gamma for defective in draws]
    assert stats.norm.sf(gammas).mean() == pytest.approx(0.05, abs=0.003)


@given(st.floats(0.001, 0.5), st.none() | st.floats(0.5, 0.999))
def test_the_count_needed_is_the_least_that_serves(rate, confidence):
    count = count_needed(rate, confidence)
    assert rank_for(count, rate, confidence) >= 1
    assert rank_for(count - 1, rate, confidence) == 0


@given(st.lists(st.integers(-9, 9), min_size=19, max_size=300), st.floats(0.05, 0.5), st.randoms())
def test_gamma_ignores_order_and_rises_with_the_rate(scores, rate, random):
    gamma = FalseReject(rate=rate).choose(np.array(scores), NONE).gamma
    random.shuffle(scores)
    assert FalseReject(rate=rate).choose(np.array(scores), NONE).gamma == gamma
    assert FalseReject(rate=1.5 * rate).choose(np.array(scores), NONE).gamma >= gamma
    assert np.mean(np.array(scores) < gamma) <= rate


@pytest.mark.parametrize(
    ("method", "count", "cause"),
    [
        (FalseReject(rate=0.01), 98, "needs 99"),
        (FalseReject(rate=0.01, confidence=0.95), 298, "needs 299"),
        (FalseReject(), 18, "at least 19"),
    ],
)
def test_too_few_images_are_refused(method, count, cause):
    with pytest.raises(CalibrationError, match=cause):
        method.check(count, 0)
    method.check(count + 1, 0)


@pytest.fixture(params=[0, 1, 6], ids=["many ties", "ties", "no ties"])
def scores(request):
    random = np.random.default_rng(request.param)
    return random.normal(2, 1, 83).round(request.param), random.normal(0, 2, 41).round(
        request.param
    )


def test_the_measures_equal_scikit_learns(scores):
    x, y = np.concatenate(scores), np.repeat([1, 0], [83, 41])
    measures = Measures.of(*scores, gamma=1)
    fpr, tpr, _ = metrics.roc_curve(y, x, drop_intermediate=False)
    at_95 = np.argmax(tpr >= 0.95)
    assert vars(measures) == pytest.approx(
        {
            "auroc": metrics.roc_auc_score(y, x),
            "f1": metrics.f1_score(y, x >= 1),
            "fpr_at_95_tpr": fpr[at_95],
            "detection_error": (1 - tpr[at_95] + fpr[at_95]) / 2,
            "aupr_in": metrics.average_precision_score(y, x),
            "aupr_out": metrics.average_precision_score(1 - y, -x),
        }
    )


def test_best_f1_and_least_cost_equal_a_brute_search(scores):
    good, defective = scores
    x, y = np.concatenate(scores), np.repeat([1, 0], [83, 41])
    best = max(metrics.f1_score(y, x >= gamma) for gamma in x)
    assert metrics.f1_score(y, x >= BestF1().choose(*scores).gamma) == pytest.approx(best)

    def cost(gamma):
        return 7 * (defective >= gamma).sum() + 2 * (good < gamma).sum()

    chosen = LeastCost(miss_cost=7, reject_cost=2).choose(*scores).gamma
    assert cost(chosen) == min(map(cost, [*x, np.inf]))


def test_cross_validation_does_not_flatter():
    draws = np.random.default_rng(0).normal(size=(100, 2, 10))  # nothing to tell apart
    errors = [sum(rate.rate for rate in BestF1().rates(*draw)) for draw in draws]
    assert np.mean(errors) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("errors", [0, 3, 20])
def test_intervals_equal_scipys(errors):
    rate = Rate.of(errors, 20)
    assert (rate.low, rate.high) == pytest.approx(stats.binomtest(errors, 20).proportion_ci())


def test_pixel_measures_equal_slow_references():
    random, regions = np.random.default_rng(0), np.zeros((2, 40, 40), bool)
    regions[0, :20, :20] = regions[1, 30:33, 30:33] = True
    mask = regions.any(axis=0)
    heat = random.normal(size=(2, 40, 40))
    heat[0] += 2 * regions[0] + 0.5 * regions[1]
    tally = PixelTally(heat.min(), heat.max())
    tally.add(heat[0], mask)
    tally.add(heat[1], None)
    truth = np.stack([mask, np.zeros_like(mask)])
    levels = np.quantile(heat[~truth], 1 - np.linspace(0, 0.3, 2000))
    overlap = np.mean([[(heat[0][r] > level).mean() for r in regions] for level in levels])
    expected = metrics.roc_auc_score(truth.ravel(), heat.ravel())
    assert tally.result().pixel_auroc == pytest.approx(expected, abs=1e-4)
    assert tally.result().aupro == pytest.approx(overlap, abs=2e-3)
