"""How large an input may be. docs/reading.md lists the same limits."""

MAX_EVENTS = 500_000_000
MAX_EVENT_TYPES = 100_000
MAX_COLUMNS = 10_000
MAX_CELL_BYTES = 10_000
MAX_ROW_BYTES = 2_000_000
MAX_HEADER_LINE = 30
MAX_SIDE_ROWS = 2_000_000
MAX_XML_DEPTH = 100
# A gzip file may unpack to the allowance plus the ratio times its own size. The format's greatest ratio is about 1,000.
GZIP_ALLOWANCE_BYTES = 64 * 2**20
MAX_GZIP_RATIO = 200
