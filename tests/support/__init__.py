"""What the suites share: the program, oracles, faults, and machines in miniature."""
