"""Generate the example click log: `python examples/make_clicks.py src/unmine/example`."""

import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

SESSIONS, VISITORS = 2500, 900
SECTIONS = {
    "product": ["home", "features", "demo", "customers", "integrations", "security", "pricing", "compare", "signup"],
    "docs": ["docs", "quickstart", "api", "examples", "changelog", "status", "search"],
    "blog": ["blog", "blog-news", "blog-guides", "blog-stories", "newsletter", "about", "jobs"],
    "account": ["login", "dashboard", "reports", "settings", "team", "billing", "help", "export", "cancel"],
}
PLANTED = {("pricing", "compare", "cancel"): 0.05, ("security", "export"): 0.05, ("features", "demo", "signup"): 0.07}
"""Paths, and the share of sessions that take each. The last is no secret."""
SECRETS = "# Visitors who shop around, and leave.\npricing >> compare >> cancel\nsecurity >> export\n"
SOURCES = ["search-engine", "direct", "direct", "mail", "social"]


def pages_of(chance: random.Random) -> list[str]:
    section, pages = chance.choice(list(SECTIONS.values())), []
    for _ in range(2 + int(chance.expovariate(0.35))):
        section = chance.choice(list(SECTIONS.values())) if chance.random() < 0.25 else section
        pages += chance.choices(section, [1 / (2 + rank) for rank in range(len(section))])
    for path, share in PLANTED.items():
        if chance.random() < share:
            places = sorted(chance.randint(0, len(pages)) for _ in path)
            for place, page in reversed(list(zip(places, path, strict=True))):
                pages.insert(place, page)
    return pages


def write_clicks(folder: Path) -> None:
    chance, rows, start = random.Random(18), ["session,visitor,time,page,referrer"], datetime(2025, 3, 1)
    for session in range(1, SESSIONS + 1):
        time = start = start + timedelta(seconds=chance.randint(60, 4000))
        visitor, referrer = chance.randint(1, VISITORS), chance.choice(SOURCES)
        for page in pages_of(chance):
            rows.append(f"s{session},v{visitor},{time},{page},{referrer}")
            time, referrer = time + timedelta(seconds=2 + int(chance.lognormvariate(3.3, 1))), page
    (folder / "clicks.csv").write_bytes("".join(f"{row}\n" for row in rows).encode())
    (folder / "path-secrets.txt").write_bytes(SECRETS.encode())


if __name__ == "__main__":
    write_clicks(Path(sys.argv[1]))
