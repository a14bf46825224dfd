"""The logs of other evaluation tools, read as a table with a row a sample. None of the tools is needed."""
