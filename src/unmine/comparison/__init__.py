"""Running several methods on the same work, each in a process of its own, and tabulating what they cost."""
