from lessons.tools.marking import require

TEXT = "sing sings ring pin"
MERGES = [(b"i", b"n"), (b"in", b"g"), (b"s", b"ing")]
A, B, C = 64, 65, 66  # the ids of the bytes a, b and c


def same(what, got, wanted, hint="", mistakes=None):
    advice = next((say for say, value in (mistakes or {}).items() if got == value), hint)
    require(
        got == wanted, f"{what}\nis        {got!r:.300}\nshould be {wanted!r}\n{advice}".strip()
    )


def check_merged(answer):
    """merged joins a pair wherever it stands, from the left."""
    word, pair = [b"a", b"b", b"c", b"a", b"b"], (b"a", b"b")
    mistakes = {"Join it everywhere, and not only the first time.": [b"ab", b"c", b"a", b"b"]}
    same("a b c a b, with a + b", answer.merged(word, pair), [b"ab", b"c", b"ab"], "", mistakes)
    hint = "Go from the left. A token that has been joined is used up."
    same("a a a, with a + a", answer.merged([b"a"] * 3, (b"a", b"a")), [b"aa", b"a"], hint)
    hint = "Compare the two tokens, and not what they spell together."
    same("a bc, with ab + c", answer.merged([b"a", b"bc"], (b"ab", b"c")), [b"a", b"bc"], hint)


def check_learn(answer):
    """learn_merges takes the commonest pair each time."""
    mistakes = {"Make each merge in the words before you count again.": MERGES[:1] * 3}
    hint = "Count the pairs inside each word, as often as they occur. A pair is a tuple."
    same(f"The merges of {TEXT!r}", answer.learn_merges(TEXT, 3), MERGES, hint, mistakes)


def check_ties_and_running_out(answer):
    """Of equals, the pair met first wins, and learning stops when no pair is left."""
    wanted = [(b"z", b"y"), (b" ", b"a"), (b" a", b"b")]
    hint = "Every pair occurs once, so take them as they come in the text. None spans two words."
    same("Up to 9 merges of 'zy ab'", answer.learn_merges("zy ab", 9), wanted, hint)


def check_vocabulary(answer):
    """vocabulary has the 256 bytes, and then a token for each merge."""
    tokens = answer.vocabulary(MERGES)
    same("Tokens 64 to 66", tokens[A : C + 1], [b"a", b"b", b"c"], "Begin with BYTES, as it is.")
    require(len(answer.BYTES) == 256, "That added to BYTES itself. Make a new list.")
    same("The tokens after the bytes", tokens[256:], [b"in", b"ing", b"sing"])


def check_tokenize(answer):
    """tokenize makes the merges in the order in which they were learned."""
    mistakes = {"The earliest merge goes first, wherever in the word it is.": [257, C]}
    got = answer.tokenize("abc", [(b"b", b"c"), (b"a", b"b")])
    same("abc, with b + c and then a + b", got, [A, 256], "", mistakes)
    hint = "Go on until no merge is possible. A space belongs to the word after it."
    same("'singing a'", answer.tokenize("singing a", MERGES), [258, 257, 220, A], hint)


def check_any_text(answer):
    """Any text comes back whole, and half of a character does no harm."""
    text = "Grüße,\n  singing 猫 🙂!"
    hint = "One character may be several tokens, so join all the bytes before you decode them."
    same("The text", answer.detokenize(answer.tokenize(text, MERGES), MERGES), text, hint)
    same("Half of ü", answer.detokenize(answer.tokenize("aü", [])[:-1], []), "a\ufffd")
