"""Building a release from counts alone."""

from unmine.methods.method import Method

METHODS = (
    Method(
        name="reconstruct",
        summary="Releases no real basket: builds new ones that have the patterns to keep.",
        source="After Chen, Orlowska and Li, 2004",
        function="unmine.methods.published.reconstruction.method:reconstruct",
        edits=("replaces every row",),
    ),
)
