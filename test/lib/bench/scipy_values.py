"""Writes scipy-values.json: seeded samples, and what SciPy makes of them."""

import json
from pathlib import Path

import numpy as np
import scipy
from scipy import stats

random = np.random.default_rng(8)


def signed_rank_interval(values, alpha):
    """The centres that Wilcoxon's exact test does not reject."""
    averages = np.sort([(a + b) / 2 for i, a in enumerate(values) for b in values[i:]])
    kept = [
        i
        for i in range(len(averages) - 1)
        if stats.wilcoxon(values - averages[i : i + 2].mean(), method="exact").pvalue > alpha
    ]
    return {"centre": np.median(averages), "low": averages[kept[0]], "high": averages[kept[-1] + 1]}


def case(count, alpha):
    values = random.lognormal(0, 0.5, count).round(9)
    others = random.lognormal(0.3, 0.5, count - 3).round(9)
    median = stats.quantile_test(values).confidence_interval(1 - alpha)
    return {
        "alpha": alpha,
        "values": values.tolist(),
        "others": others.tolist(),
        "signedRank": signed_rank_interval(values, alpha),
        "median": {"low": median.low, "high": median.high},
        "mannWhitney": stats.mannwhitneyu(values, others, method="exact").pvalue,
        "iqr": stats.iqr(values),
        "p90": stats.scoreatpercentile(values, 90),
    }


cases = [case(*given) for given in [(8, 0.01), (12, 0.05), (20, 0.01), (32, 0.01), (32, 0.0025)]]
text = json.dumps({"scipy": scipy.__version__, "cases": cases})
Path(__file__).with_name("scipy-values.json").write_text(text + "\n")
