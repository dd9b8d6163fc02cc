"""The Hybrid method, which hides itemsets by extending the data with new rows."""
