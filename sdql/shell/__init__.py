"""The `sdql` command, its REPL and the notebook magic, all on top of the public API."""
