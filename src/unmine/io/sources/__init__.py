"""Data that is not in one file: several files as one data set, and the tables of databases."""
