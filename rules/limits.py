"""How large a rules file may be. A file is other people's data, so nothing in it may take unbounded time or memory."""

FILE_SIZE = 250_000
"""Characters. Some 3,000 rules, far more than anyone could approve."""
EXPRESSION_TOKENS = 10_000
NESTING = 50
"""Levels of one expression or type. Every pass recurses on them, within Python's 1,000 frames."""
CHAIN = 20
"""Declarations that each use the next."""
PRIORITIES = 100
"""Rules that each yield to the next."""
TABLE_ROWS = 1_000
ORDERED_TABLE_ROWS = 200
"""In a table whose rows are ranked or collected, where the test of each row speaks of all the others."""
FLOW_STEPS = 100
SCALE = 18
"""Decimal places that a type may declare."""
TYPE_PARTS = 1_000
"""A type with its records and aliases written out, which can double with every line."""
PROBLEMS = 100
"""Past this many, the file is not a rules file with mistakes but something else."""

IMPORT_BYTES = 5_000_000
"""A spreadsheet or a DMN model."""
UNZIPPED_BYTES = 20_000_000
SHEET_CELLS = 200_000
SHEET_COLUMNS = 1_024
DATA_LINE = 100_000
"""Characters in one line of a file of inputs, which may have any number of lines."""

STEPS = 1_000_000
"""The work of one evaluation: about one step for each item that it builds or visits."""
INTEGER_DIGITS = 4_000
"""Python refuses to print an integer of more than 4,300 digits."""
INTEGER_BOUND = 10**INTEGER_DIGITS
PATTERN_SIZE = 2_000
"""Characters that a regular expression tests, with its counted repeats written out."""
