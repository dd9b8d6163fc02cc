"""What each line is worth."""

from typing import NamedTuple

from unmine.model.arrays import Floats, Ints


class Values(NamedTuple):
    """The arrays lie beside `Lines.items.indices`. A return is negative, and a blank cell is NaN."""

    name: str
    """The column, or the product of columns, as the data spells it."""
    amounts: Floats
    units: Floats | None = None
    """Each line's quantity, if the data has one."""
    currency: str = ""
    """The sign that the data writes beside its amounts."""

    def take(self, lines: Ints) -> "Values":
        return self._replace(amounts=self.amounts[lines], units=None if self.units is None else self.units[lines])
