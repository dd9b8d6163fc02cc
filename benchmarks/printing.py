"""Markdown tables, a row at a time."""


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" + "|---:" * (len(titles) - 1) + "|")
