"""A reader for each kind of file. Each gives blocks of rows, with every cell as it was written."""
