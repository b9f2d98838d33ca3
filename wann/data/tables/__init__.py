"""Tables of text, numbers and dates, from files and DataFrames. Importing these loads pyarrow."""
