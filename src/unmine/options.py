"""Every option, declared once with its help text, for Python, the command line, job files and the workbench.

To add one, add a field to its group. Each call that takes the group then has the keyword, each command the flag, and
the workbench the control. `unmine --help` imports this module, so it must import nothing heavy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from unmine.declaration import File, FileOrLines, OptionGroup, option
from unmine.errors import is_url
from unmine.model.thresholds import Share

Layout = Literal["baskets", "long", "onehot", "table", "sequences"]
Sweep = Share | int | Iterable[Share | int]


def as_source(_: Any, tokens: Iterable[Any]) -> Any:
    """The command line's words as the API takes data: a path or a list. A URL stays text, as a path would spoil it."""
    found = [token.value if is_url(token.value) else Path(token.value) for token in tokens]
    return found[0] if len(found) == 1 else found


ARGUMENTS = {
    "data": "A file, a folder, a pattern or a list of files; a database's file or URL; a list of baskets; a pandas "
    "or Polars frame; or what `read` returned.",
    "released": "The release to check, whichever tool made it, in any form that `read` takes.",
    "secrets": 'A path, or a list of lines ("beer, diapers", "tea ==> jam"), collections of items and mined patterns.',
    "on_row": "A function to call with each row as soon as it is finished.",
    "extra": "A plug-in's own parameters.",
}
"""The help for the parameters that only Python has."""


@dataclass(frozen=True, kw_only=True)
class SecretOptions(OptionGroup):
    """Python takes both as the one argument `secrets`."""

    title = "Secrets"
    secrets: FileOrLines | None = option(
        "One itemset (beer, diapers), rule (tea ==> jam), link (beer ~ wine) or path (tea >> jam) a line. In place of "
        "an item you may write a wildcard (Cola*), a family ([Brand=Acme]) or * for any other item.",
        example="beer, diapers\ntea ==> jam",
    )
    secret: list[str] = option(
        "One secret, written as a line of --secrets.", list, form="none", cli={"allow_leading_hyphen": True}
    )

    def together(self) -> Any:
        """As the API takes them, or None if there are none."""
        first = self.secrets if isinstance(self.secrets, list) else filter(None, [self.secrets])
        return [*first, *self.secret] if self.secret else self.secrets


@dataclass(frozen=True, kw_only=True)
class JobOptions(OptionGroup):
    """By the time that a call sees it, the file's settings are among its options and `job` is a `JobRecord`."""

    title = "Job file"
    job: Any = option("A TOML file that holds any options, and the data. What you give here overrides it.", typed=Path)


@dataclass(frozen=True, kw_only=True)
class TermOptions(OptionGroup):
    """What the terms of secrets may refer to."""

    title = "Secrets"
    catalog: Any = option(
        "A table with a row for each item, which says what is in a family such as [Brand=Acme].",
        typed=Path,
        form="none",
    )


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(OptionGroup):
    """What counts as minable."""

    title = "Thresholds"
    support: Share | None = option(
        "The share of baskets that must hold a pattern for it to be mined: 2%, 0.02 or 1625/8124.", example="2%"
    )
    min_count: int | None = option("A fixed number of baskets, in place of --support.", label="Or a minimum count")
    confidence: Share | None = option(
        "For a rule such as tea ==> jam to be mined, the share of baskets with tea that must have jam. Rules need it.",
        example="60%",
    )
    max_length: int | None = option(
        "Mine and protect patterns of at most this many items. Secrets are always checked.",
        label="Most items in a pattern",
    )
    max_gap: int | None = option(
        "In ordered data, the most other steps between two steps of a path: 0 for one straight after the other. By "
        "default there is no limit.",
        form="more",
    )


def _swept(name: str, example: str) -> Any:
    return option(f"{ThresholdOptions.declared()[name].help} It may be start:end:step, such as {example}.")


@dataclass(frozen=True, kw_only=True)
class SweepOptions(ThresholdOptions):
    """The thresholds of `compare`, which may each have several values."""

    support: Sweep | None = _swept("support", "1%:3%:1%")  # type: ignore[assignment]
    min_count: Sweep | None = _swept("min_count", "100:500:100")  # type: ignore[assignment]
    confidence: Sweep | None = _swept("confidence", "0.2:0.8:0.2")  # type: ignore[assignment]


@dataclass(frozen=True, kw_only=True)
class MineOptions(OptionGroup):
    """Which itemsets to list, if not all that are frequent."""

    title = "Listing"
    closed: bool = option("Only itemsets that have no superset with the same count.", False)
    maximal: bool = option("Only itemsets that have no frequent superset.", False)
    borders: bool = option("The positive and negative borders and, given secrets, those of an ideal release.", False)


@dataclass(frozen=True, kw_only=True)
class ViewOptions(OptionGroup):
    """The other ways in which a recipient may group the lines."""

    title = "Views"
    within: list[str] = option(
        "A column such as Store, or a date column cut to a period as in InvoiceDate:month (day, week, month, quarter, "
        "year): hide the secrets in each of its groups too.",
        list,
        label="Hide within",
    )
    also_basket: list[str] = option(
        "A key such as Customer, or several columns with commas: hide the secrets with the lines grouped by this key "
        "too.",
        list,
    )


@dataclass(frozen=True, kw_only=True)
class FeedOptions(OptionGroup):
    """For data that is released again and again. In Python, `sent` may also be frames or lists of baskets."""

    title = "Feeds"
    sent: Any = option(
        "A release that the recipient already has, or a folder of them. Its baskets go out again as they were, and the "
        "secrets are hidden in all the releases together. An empty folder means a first release.",
        typed=list[Path],
        form="none",
    )
    allow_known: list[str] = option(
        "A secret that a sent release gave away, written as a line of --secrets: accept that, and hide it in the new "
        "baskets.",
        list,
        label="Secrets that are known already",
        form="more",
        cli={"allow_leading_hyphen": True},
    )


@dataclass(frozen=True, kw_only=True)
class _KnowledgeOptions(OptionGroup):
    protect: Literal["itemsets", "rules", "both"] | None = option(
        "The patterns to keep, among which side effects are counted. By default, itemsets if a secret is an itemset or "
        "a link, and rules if there is a --confidence.",
        form="more",
    )


@dataclass(frozen=True, kw_only=True)
class HidingOptions(_KnowledgeOptions):
    """What is asked of a release, whichever method makes it."""

    title = "Hiding"
    margin: Share | None = option(
        "How thoroughly to hide. With auto, the default of min-loss, each secret goes under the thresholds and its "
        "items meet about as often as unrelated ones. With a share such as 10%, the default of other methods, it only "
        "goes under them, by a random amount up to that share: this loses less, but lower thresholds find the secret.",
        example="auto",
    )
    allow_move: bool = option(
        "Let the default method move lines to other baskets, so that each item's count stays exact. Some baskets then "
        "hold what they did not.",
        False,
        label="Move lines",
    )
    allow_add: bool = option(
        "Let the method add items too. The release then holds invented facts.", False, label="Add items"
    )
    keep: FileOrLines | None = option(
        "Patterns that must survive, one a line. A single item is never touched.", label="Patterns to keep"
    )
    seed: int | None = option("Make other random choices. Never share two releases of the same rows.", form="more")


@dataclass(frozen=True, kw_only=True)
class UnchangedOptions(OptionGroup):
    """Jobs that `hide` otherwise takes for mistakes."""

    title = "Hiding"
    allow_absent: bool = option(
        "Accept a secret that does not occur. A misspelt one is then reported as hidden.", False, form="more"
    )
    allow_unchanged: bool = option("Accept a job in which no secret can be mined from the data.", False, form="more")


@dataclass(frozen=True, kw_only=True)
class ComparedHidingOptions(HidingOptions):
    """Where `compare` differs from `hide`."""

    margin: Share | None = option("As in hide, but 0 by default, as in the literature.", "0")
    seed: int | None = option("The first repeat's seed; later ones count up from it.")


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(_KnowledgeOptions):
    """What to check a release against."""

    title = "Checking"
    original: Any = option(
        "The data that the release was made from, to see what it cost.", typed=Path, cli={"converter": as_source}
    )
    allow_absent: bool = option(
        "Accept secrets that name items which the release lacks. A misspelt one is then reported as hidden.", False
    )


@dataclass(frozen=True, kw_only=True)
class MethodChoice(OptionGroup):
    """In Python, a method may also be a function or a `Method`."""

    title = "Hiding"
    method: Any = option("The hiding method: a name that `unmine methods` lists.", "min-loss", typed=str)


@dataclass(frozen=True, kw_only=True)
class MethodOptions(OptionGroup):
    """The methods' parameters. Only those that are given are passed on, so each method keeps its own defaults."""

    title = "Method parameters"
    effort: str | None = option("min-loss: how hard to search. One of fast, normal (the default) or thorough.")
    time_limit: float | None = option(
        "min-loss and the integer programs: seconds to search. Two runs can then give different releases."
    )
    extra_loss: str | int | None = option(
        "min-loss, with --value: how many more side effects to accept for a cheaper release. Either a number, or a "
        "share of those it would have anyway (10% by default) plus one. With 0, money only breaks ties."
    )
    node_limit: int | None = option("Integer programs: the most branch-and-bound nodes for each call of the solver.")
    safety_margin: int | None = option(
        "hybrid: how many rows it may add beyond the fewest that could hide the secrets."
    )
    population: int | None = option("emo-add-item: the size of the population (40).")
    generations: int | None = option("emo-add-item: the number of generations (100).")
    crossover: float | None = option("emo-add-item: the probability of crossover (0.95).")
    mutation: float | None = option("emo-add-item: the probability of mutation (0.1).")
    window: int | None = option("swa: the baskets in a window (10,000).")
    as_published: bool | None = option(
        "A published method follows its paper to the letter, with no margin unless you give one. For experiments.",
        cli={"negative": ()},
    )
    timeout: float | None = option(
        "Stop a plug-in after this many seconds (60 by default), or any run of compare (300).", form="none"
    )
    memory_limit: str | None = option(
        "Stop a plug-in, or any run of compare, that needs more memory, such as 4GB. By default, half the machine's.",
        form="none",
    )


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(OptionGroup):
    """What `compare` runs."""

    title = "Experiments"
    methods: Any = option(
        "Names or file.py:function, separated by commas. By default, all that apply.",
        typed=list[str],
        cli={"alias": "--method"},
    )
    scenarios: FileOrLines | None = option(
        "Sets of secrets to try: one set a line, with semicolons between its secrets."
    )
    random: int | None = option("Draw this many secrets: rules if there is a --confidence, and otherwise itemsets.")
    size: str | int | tuple[int, int] | None = option(
        "The number of items in a random secret, such as 3 or 2:4 (the default)."
    )
    repeats: int = option("Repeat each run with other seeds, and other random secrets, for means and spread.", 1)
    plan: File | None = option(
        "A CSV file with one experiment a line. Its cells replace the options that its columns name."
    )


@dataclass(frozen=True, kw_only=True)
class ResultsOptions(OptionGroup):
    """Where `compare` saves each row as soon as it is finished."""

    title = "Output"
    output: File | None = option("A folder for the private tables and charts.", cli={"alias": "-o"})
    force: bool = option("Replace the results that the folder holds.", False)


@dataclass(frozen=True, kw_only=True)
class SparkOptions(OptionGroup):
    """Where the job runs."""

    title = "Spark"
    spark: str | None = option("Run on this Spark master, such as local[*]. Data is then a folder of Parquet or CSV.")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(OptionGroup):
    """How to read the data. What is left out is taken from the data, where that is plain."""

    title = "Reading"
    layout: Layout | None = option(
        "A row is a basket (baskets), one item of a basket (long), 0/1 or quantities (onehot), categories (table), "
        "or a basket in order (sequences)."
    )
    basket: str | None = option(
        "The column that identifies a basket, or several with commas. A name, or a position from 1."
    )
    item: str | None = option(
        "The column of items, in a long file or where each cell is a list. Several, with commas, make one item."
    )
    order: str | None = option(
        "The column of times or positions that puts each basket's lines in order, for paths. Equal values are one step."
    )
    label: str | None = option("A column of names to show beside the item codes of a long file.")
    value: str | None = option(
        "What a line of a long file is worth: a column, or a product of columns. The value that a release removes or "
        "moves is reported, and cheap lines go first.",
        example="Quantity*Price",
    )
    header: bool | None = option("Whether the first row names the columns.")
    sheet: str | None = option("The sheet of a workbook, by name or by position from 1.")
    table: str | None = option("The table or view of a database, if it has several.")
    query: str | None = option("A SELECT that gives the rows of a database, in place of --table.")
    no_item: list[str] | None = option("A value that means no item, such as NA.")
    leave_out: list[str] | None = option("Rows of a long file to release but not mine: Quantity<=0, Invoice=C*.")
    ignore_column: list[str] | None = option("A column to release but not mine.")
    drop_column: list[str] | None = option("A column to leave out of the release.")
    carry: list[str] | None = option("A column to release untouched, though it may show the edits.")
    bin: list[str] | None = option(
        "A table's column of numbers whose ranges are its items: age for quartiles, or age=25,40,60.", label="Ranges"
    )
    blank: bool | None = option(
        "Hide a value of a categorical table by leaving its cell empty, and enough others that the blanks say nothing."
    )
    as_read: bool | None = option(
        "The items and baskets are as inspect shows them: do not stop at signs of a misread file.",
        form="more",
    )
    separator: str | None = option("What separates items or columns: space, comma, semicolon, tab, or one character.")
    encoding: str | None = option("The text encoding, if it is not UTF-8, UTF-16 or cp1252.")
