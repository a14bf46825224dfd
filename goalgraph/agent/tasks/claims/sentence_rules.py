"""The rules about sentences that several tasks choose from."""

from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.vocabularies import SENTENCES

SENTENCE_RULES = Family(
    SENTENCES,
    {
        "even_letter_count": "letter_count % 2 == 0",
        "is_question": "is_question",
        "contains_colour": "has_colour",
        "contains_long_word": "longest >= 8",
        "mentions_time": "has_time",
        "contains_comma": '"," in text',
        "even_word_count": "word_count % 2 == 0",
        "exactly_seven_words": "word_count == 7",
        "starts_with_vowel": 'first[0] in "aeiou"',
        "starts_with_the": 'first == "the"',
        "contains_number": "has_number",
        "last_word_longer_than_first": "len(last) > len(first)",
        "has_repeated_word": "repeats_word",
        "no_word_over_five_letters": "longest <= 5",
        "alliteration": "alliterates",
        "first_and_last_word_share_letter": "first[0] == last[0]",
        "all_word_lengths_differ": "lengths_differ",
    },
    near_misses=(
        'text.startswith("the")',
        'first[0] in "aeiouy"',
        'first[0] in "aeio"',
        "len(last) >= len(first)",
        "word_count % 7 == 0",
        'words.count("the") > 1',
    ),
)
