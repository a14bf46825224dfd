"""TextWorld games. The library is an optional extra, so it is imported only to build or play one."""
