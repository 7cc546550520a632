"""Counts and sums a file of orders by one field with DuckDB: sum.py FILE FIELD.

Prints the seconds that the query took, and then a line for each value.
"""

import sys
import time

import duckdb

path, field = sys.argv[1:]
connection = duckdb.connect()
started = time.perf_counter()
# With the two columns named, DuckDB guesses no types and builds no other field.
rows = connection.execute(
    f"""SELECT {field}, count(*), sum(total)
    FROM read_json(?, format = 'newline_delimited', columns = {{{field}: 'VARCHAR', total: 'DECIMAL(18, 2)'}})
    GROUP BY ALL""",
    [path],
).fetchall()
print(time.perf_counter() - started)
for row in rows:
    print(*row)
