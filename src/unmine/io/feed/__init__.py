"""Data that is released again and again: which baskets were sent, and how they go out again as they were."""
