"""Five real projects, through `init`, `verify` and `fix`."""
