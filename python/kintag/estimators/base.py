"""What kintag's classifiers tell scikit-learn about themselves."""

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags


class MultiLabelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that may give a row several words. It is fitted once it has a `_scorer`."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
