"""Label Studio's exports: the labels in a field of its CSV or JSON-MIN, and its full JSON.

A field holds one choice as plain text. Anything else is a result, or a list of them:

    {"choices": ["kettle", "spoon"]}
    [{"x": 10, "y": 20, "width": 5, "height": 5, "rectanglelabels": ["kettle"]}]
    [{"taxonomy": [["Kitchen", "kettle"]]}]
"""

from collections import defaultdict
from typing import Any

from kintag.errors import InputError


def labels_in(field: Any) -> list[str] | None:
    """The labels of a field, or None if it is anything but choices and results with labels."""
    if not isinstance(field, list):
        field = [field]
    labels: list[str] = []
    for result in field:
        if isinstance(result, str):
            labels.append(result)
        elif (found := _labels_of(result)) is not None:
            labels += found
        else:
            return None
    return labels


def is_task(record: Any) -> bool:
    """Whether a record is one of the full JSON export."""
    return (
        isinstance(record, dict)
        and isinstance(record.get("data"), dict)
        and isinstance(record.get("annotations"), list)
    )


def flattened(task: dict[str, Any]) -> dict[str, Any]:
    """A task's data, and a list of labels for each control. A model's predictions are left out."""
    labels: defaultdict[str, list[str]] = defaultdict(list)
    try:
        for annotation in task["annotations"]:
            if annotation.get("was_cancelled"):
                continue
            for result in annotation["result"]:
                if found := _labels_of(result.get("value")):
                    labels[result["from_name"]] += found
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError("has a task unlike Label Studio's; export the project again") from error
    return {**task["data"], **labels}


def _labels_of(result: Any) -> list[str] | None:
    if not isinstance(result, dict):
        return None
    # Each tool has a key of its own: rectanglelabels, polygonlabels, brushlabels and so on.
    keys = [key for key in result if key in ("choices", "taxonomy") or str(key).endswith("labels")]
    if len(keys) != 1 or not isinstance(result[keys[0]], list):
        return None
    labels = []
    for label in result[keys[0]]:
        levels = [label]
        if keys == ["taxonomy"] and isinstance(label, list):
            levels = label
        if not all(isinstance(level, str) for level in levels):
            return None
        labels.append("|".join(levels))
    return labels
