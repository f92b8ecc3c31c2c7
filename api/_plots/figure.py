"""Matplotlib's figure, for a notebook that has not imported pyplot. This module needs the extra `plot`."""

import io

from matplotlib import figure


class Figure(figure.Figure):
    """This figure shows itself in a notebook as a PNG."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()
