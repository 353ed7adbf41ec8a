WRONG = [
    ("(tokens[-1], token) == pair", "tokens[-1] + token == pair[0] + pair[1]", "what they spell"),
    (
        "        words = [merged(word, merges[-1]) for word in words]\n",
        "",
        "before you count again",
    ),
    ("min(possible, key=ranks.get)", "possible[0]", "earliest merge"),
    (
        'b"".join(tokens[number] for number in ids).decode(errors="replace")',
        '"".join(tokens[number].decode(errors="replace") for number in ids)',
        "join all the bytes",
    ),
]
RIGHT = [("max(pairs, key=pairs.get)", "pairs.most_common(1)[0][0]")]
HARMLESS = {}
