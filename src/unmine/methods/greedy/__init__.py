"""Methods that remove one item at a time."""

from unmine.methods.method import Method

METHODS: tuple[Method, ...] = ()
