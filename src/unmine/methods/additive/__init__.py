"""Methods that lower a rule's confidence by adding items."""

from unmine.methods.method import Method

METHODS: tuple[Method, ...] = ()
