"""The four ids that mean the same in every vocabulary that minitfm trains."""

PAD = 0  # fills a short sentence out to the length of its batch
UNKNOWN = 1  # a word hidden in training; real text never needs it, as it can be spelled in bytes
START = 2  # the decoder's first input
END = 3  # closes every sentence
