"""scikit-learn's own checks of an estimator."""

import unittest

from support import QUICK, Case

# isort: split
from sklearn.utils.estimator_checks import check_estimator

from adanet import AdaNetClassifier, AdaNetRegressor

EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": (
        "A weight of 2 and a repeated row count alike, but fall into other folds and batches, so "
        "the networks differ as they would with another seed."
    )
    for kind in ("dense", "sparse")
}


class Conformance(Case):
    def check(self, estimator):
        results = check_estimator(
            estimator, expected_failed_checks=EXPECTED_FAILURES, on_fail=None, on_skip=None
        )
        self.assertGreater(sum(result["status"] == "passed" for result in results), 45)
        for result in results:
            with self.subTest(result["check_name"]):
                if result["status"] == "failed":
                    raise result["exception"]

    def test_the_classifier(self):
        self.check(AdaNetClassifier(**QUICK))

    def test_the_regressor(self):
        self.check(AdaNetRegressor(**QUICK))


if __name__ == "__main__":
    unittest.main()
