"""Choose PATSI's metric and transfer function with scikit-learn's own tools.

python sklearn_pipeline.py tagged.csv
"""

import sys

from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

import kintag


def main(source: str) -> None:
    photos = kintag.read_collection(source)
    X = kintag.extract(photos.images, "grid")
    Y = MultiLabelBinarizer().fit_transform(photos.keywords)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), kintag.PATSI(objective="micro_f1")),
        {"patsi__metric": ["l1", "cosine"], "patsi__transfer": ["r1", "kriging"]},
        scoring="f1_micro",
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(X, Y)
    print(f"micro_f1 {search.best_score_:.3f} with {search.best_params_}")


if __name__ == "__main__":
    main(sys.argv[1])
