"""Packing a task for another process."""

import io
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import cloudpickle

from unmine.errors import InputError
from unmine.model.baskets import Baskets
from unmine.model.itemset_tree import ItemsetTree, Rules


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Leave out cached properties: a run must not be faster because the audit of another filled them in."""
        if type(value) in (Baskets, ItemsetTree, Rules):
            return type(value), tuple(getattr(value, field.name) for field in fields(value))
        return super().reducer_override(value)


def pickled(name: str, task: Callable[[], Any]) -> bytes:
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(task)
    except Exception as error:
        advice = "Open files, locks and connections cannot go with it."
        raise InputError(f"{name} cannot be sent to a process of its own: {error}. {advice}", "method") from None
    return buffer.getvalue()
