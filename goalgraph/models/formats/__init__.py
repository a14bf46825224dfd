"""The three wire formats that we speak ourselves. Each module has `PATH`, `body_of` and `read_reply`."""
