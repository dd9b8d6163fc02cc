"""Methods from the literature, by family. docs/methods/ describes each, and where it departs from its source.

"Kagklis et al. (2014)" is V. Kagklis, V. S. Verykios, G. Tzimas and A. K. Tsakalidis, "Knowledge Sanitization on the
Web", a survey and toolbox. The itemset methods follow its account and not their first papers.

The field's terms: a row is a basket, and to sanitize one is to remove items from it, its victims. A cell is one item of
one row. The revised positive border is the maximal frequent itemsets that contain no secret: while they stay frequent,
no itemset is lost. The revised negative border is the minimal itemsets outside that family: while they stay infrequent,
no ghost appears.
"""
