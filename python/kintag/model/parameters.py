"""scikit-learn's protocol for parameters, without importing scikit-learn."""

from typing import Any, Self

from kintag.errors import InputError

_NESTED_PREFIX = "method__"


class Parameters:
    """A mixin for a class that keeps its constructor's arguments, unchanged, in `_parameters`."""

    _parameters: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments.

        If `deep` and the method is an estimator, its parameters are included, as in `method__k`.
        """
        parameters = dict(self._parameters)
        method = parameters["method"]
        if deep and hasattr(method, "get_params"):
            for name, value in method.get_params().items():
                parameters[_NESTED_PREFIX + name] = value
        return parameters

    def set_params(self, **changes: Any) -> Self:
        """Change some of the constructor's arguments. The object becomes unfitted."""
        own = {}
        nested = {}
        for name, value in changes.items():
            if name.startswith(_NESTED_PREFIX):
                nested[name.removeprefix(_NESTED_PREFIX)] = value
            else:
                own[name] = value
        if unknown := own.keys() - self._parameters.keys():
            raise InputError(f"{type(self).__name__} has no parameter {min(unknown)!r}")

        arguments = self._parameters | own
        method = arguments["method"]
        if nested:
            if not hasattr(method, "set_params"):
                raise InputError(f"the method {method} has no parameter {min(nested)!r}")
            method.set_params(**nested)
        fresh = type(self)(**arguments)
        vars(self).update(vars(fresh))
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))
