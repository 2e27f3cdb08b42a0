"""Running a flow step by step, with each step's rows in a scratch table, and the history of runs."""
