"""The last check on a release: does one of its columns pick out the edited baskets?

It knows nothing of the columns' roles. It learns regularities from the baskets that were not edited, keeps those that
shuffling the column destroys, and sees whether the edited baskets, which obeyed them before, now break them.
"""
