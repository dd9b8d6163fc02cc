"""What holds the rows and columns: text, Parquet, workbooks and frames."""
