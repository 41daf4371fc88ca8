"""How much of a message is read. docs/reading-mail.md states these limits, and a test holds it to them."""

READ_LIMIT = 256 * 1024  # bytes of a message that are read whatever they hold
TEXT_SIZE = 2 * 1024 * 1024  # bytes of all text parts, as they are encoded; each gets half of what is left
FIELD_COUNT = 500  # header fields
FIELD_LENGTH = 4_000  # bytes of one field
HEADER_LENGTH = 48_000  # characters of all fields together
ADDRESS_COUNT = 200  # addresses or Message-IDs in the fields of one kind
MIME_DEPTH = 30
MIME_PARTS = 200
TEXT_LENGTH = 32_000  # characters of text
WORDS_LENGTH = 8_000  # characters of text that are cut into words; more made the counting classifiers worse
HIDDEN_LENGTH = 6_000  # characters of hidden text, and as many of doubtful text: within WORDS_LENGTH
HTML_LENGTH = 96_000  # characters of HTML that are stored as they are, embedded images aside
HTML_TAGS = 30_000  # start and end tags
NESTING_STEPS = 100  # for each character of HTML; a tag takes a step for each element that is open around it
TAG_LENGTH = 8_000  # characters of one tag
LITTLE_TEXT = 500  # characters of a body below which a PDF is read
PDF_SIZE = 2 * 1024 * 1024  # bytes, as it is encoded
PDF_SECONDS = 3  # of processor time
PDF_MEMORY = 512  # megabytes
CALENDAR_LINES = 2_000
LINK_COUNT = 200
