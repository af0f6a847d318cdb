"""scikit-learn estimators over the fitted state of `kintag.scoring` and `kintag.features`."""
