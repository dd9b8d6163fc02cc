"""Classification rules: what a cross-table and a decision tree find in a table, before and after hiding.

    python benchmarks/classes.py credit.csv [--blank] [--as-links] [--seeds 3]
    python benchmarks/classes.py other.csv --target "class=yes" --group "age<30" --group "job=clerk, sex=f"

The job is a whole `unmine hide` process. Its release is judged here with pandas, SciPy and scikit-learn alone.
"""

import argparse
import operator
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_head, print_row
from scipy.stats import chi2_contingency, fisher_exact
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

GROUPS = ["checking_balance=< 0 DM", "credit_history=fully repaid", "months_loan_duration>=36"]
SIGNS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
BANDS = 5
REDRAWS = 20
MOST_LEVELS = 12


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])


def terms(side):
    return [re.fullmatch(r"(.+?)(<=|>=|<|>|=)(.*)", term).groups() for term in side.split(", ")]


def rows_of(table, side):
    masks = [
        table[column] == value if sign == "=" else SIGNS[sign](table[column].astype(float), float(value))
        for column, sign, value in terms(side)
    ]
    return np.logical_and.reduce(masks)


def complete(table, *sides):
    return table.dropna(subset=[column for side in sides for column, _, _ in terms(side)])


def is_numeric(column):
    return pd.to_numeric(column.dropna(), errors="coerce").notna().all()


def features(table, like, target):
    """Numbers as they are, and a 0/1 column for each other value that the table `like` has."""
    columns = like.columns.drop(terms(target)[0][0])
    numeric = [name for name in columns if is_numeric(like[name])]
    flags = [table[name] == value for name in columns.drop(numeric) for value in like[name].dropna().unique()]
    return np.column_stack([*(table[name].astype(float) for name in numeric), *flags])


def tree(table, like, target):
    table = complete(table, target)
    model = DecisionTreeClassifier(max_depth=4, min_samples_leaf=20, random_state=0)
    return model.fit(features(table, like, target), rows_of(table, target))


def accuracy(table, original, target):
    """Trained on nine tenths of the table, and tested on the original's other rows."""
    truth, inputs, right = rows_of(original, target), features(original, original, target), 0
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(inputs, truth):
        right += (tree(table.iloc[train], original, target).predict(inputs[test]) == truth[test]).sum()
    return right / len(original)


def finds(table, original, target, group):
    """Whether a split of the tree sets the group's rows apart, as leaning to the class by more than chance."""
    table = complete(table, target, group)
    model, inside, held = tree(table, original, target), rows_of(table, group), rows_of(table, target)
    nodes = model.decision_path(features(table, original, target)).toarray().T > 0
    pairs = [pair for pair in zip(model.tree_.children_left, model.tree_.children_right, strict=True) if pair[0] > 0]
    sides = [(nodes[one], nodes[other]) for pair in pairs for one, other in (pair, pair[::-1])]
    return any(
        held[one].mean() > held[other].mean() and p_value(one[one | other], held[one | other]) < 0.05
        for one, other in sides
        if min(one.sum(), other.sum()) and inside[one].mean() - inside[other].mean() > 0.5
    )


def effect(table, original, target, group):
    """What the tree adds to a true row's risk for being in the group: the same rows, with other rows' values there."""
    model, members = tree(table, original, target), original[rows_of(original, group)]
    columns, others = list({column for column, _, _ in terms(group)}), pd.concat([members] * REDRAWS)
    others[columns] = original[columns].sample(len(others), replace=True, random_state=0).to_numpy()
    risks = [model.predict_proba(features(each, original, target))[:, -1].mean() for each in (members, others)]
    return risks[0] - risks[1]


def p_value(one, other):
    return fisher_exact([[(one & other).sum(), (one & ~other).sum()], [(~one & other).sum(), (~one & ~other).sum()]])[1]


def levels(column):
    if column.nunique() > MOST_LEVELS and is_numeric(column):
        column = pd.qcut(column.astype(float), BANDS, duplicates="drop")
    return column.astype(object).fillna("").astype(str)


def judge_groups(original, release, target, groups):
    print_head("Group", "Table", "Rate", "Base rate", "Fisher's p", "The tree splits on it", "Risk that it adds")
    for group in groups:
        for name, table in (("original", original), ("release", release)):
            known = complete(table, target, group)
            inside, held = rows_of(known, group), rows_of(known, target)
            rates = (f"{held[inside].mean():.1%}", f"{held.mean():.1%}", f"{p_value(inside, held):.2g}")
            print_row(
                group,
                name,
                *rates,
                finds(table, original, target, group),
                f"{effect(table, original, target, group):+.1%}",
            )


def judge_blanks(original, release, target, groups):
    for name in release.columns[release.isna().sum() > original.isna().sum()]:
        blank = release[name].isna().to_numpy()
        crossed = {
            each: chi2_contingency(pd.crosstab(blank, levels(release[each])))[1] for each in release if each != name
        }
        sides = [side for side in (*groups, target) if name not in [column for column, _, _ in terms(side)]]
        least = min((p_value(blank, rows_of(release, side)) for side in sides), default=1)
        worst = min(crossed, key=crossed.get)
        print(
            f"{name}: {blank.sum()} blanks. Least p with a column: {crossed[worst]:.2g} ({worst}); a side: {least:.2g}."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--target", default="default=2")
    parser.add_argument("--group", action="append")
    parser.add_argument("--as-links", action="store_true", help="Write the secrets with ~, and give no thresholds.")
    parser.add_argument("--blank", action="store_true", help="In place of --allow-move.")
    parser.add_argument("--seeds", type=int, default=1)
    asked, options = parser.parse_known_args()
    original, target, groups = read(asked.data), asked.target, asked.group or GROUPS
    for group in groups:
        left = ", ".join(f'"{term}"' for term in group.split(", "))
        options += ["--secret", f"{left} {'~' if asked.as_links else '==>'} {target}"]
    if not asked.as_links and "--confidence" not in options:
        options += ["--support", "2%", "--confidence", "45%", "--max-length", "3"]
    options += ["--layout", "table", "--blank" if asked.blank else "--allow-move"]
    for seed in range(asked.seeds):
        with tempfile.TemporaryDirectory() as folder:
            path, drawn = Path(folder, "release.csv"), ["--seed", str(seed)] * bool(seed)
            subprocess.run(
                [sys.executable, "-m", "unmine", "hide", asked.data, *options, *drawn, "-o", path], check=True
            )
            release = read(path)
        judge_groups(original, release, target, groups)
        same = all(sorted(original[name].fillna("")) == sorted(release[name].fillna("")) for name in original)
        print(f"\nCells changed: {(original.fillna('') != release.fillna('')).sum().sum()}. Totals unchanged: {same}.")
        before, after = (accuracy(each, original, target) for each in (original, release))
        print(f"The tree's accuracy on true rows: {before:.1%} before, {after:.1%} after.", flush=True)
        judge_blanks(original, release, target, groups)


if __name__ == "__main__":
    main()
