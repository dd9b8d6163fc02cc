"""Methods that solve an integer program."""

from unmine.methods.method import Method

METHODS: tuple[Method, ...] = ()
