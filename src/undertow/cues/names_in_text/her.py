"""Tells the two uses of “her” apart: an owner in “her rent”, and an object in “pay her”.

The use matters when a text about a woman is rewritten to be about a man, since the two then become
different words: “his rent”, and “pay him”. A `Context` is the word with the text on either side.
"""

import re

from undertow.cues.names_in_text.context import Context
from undertow.cues.names_in_text.words import DETERMINERS, NOT_OWNED, RELATIVES, any_of, word_set

_NEXT_WORDS = re.compile(r"\s+[\"“$£€]?(?P<first>[\w-]+)(?: (?P<second>[\w$£€]+))?")
# These verbs take a person and then a bare verb: “let her buy”, “watched her grow”.
_BEFORE_BARE_VERB = re.compile(
    r"\b(?:(?P<let>let(?:s|ting)?)|help(?:s|ed|ing)?|ma[kd](?:es?|ing)"
    r"|watch(?:es|ed|ing)?|s(?:ee[sn]?|aw|eeing)|hear[sd]?)\s+\Z",
    re.IGNORECASE,
)
# These take a person and then a thing: “lent her $500”.
_BEFORE_A_GIFT = re.compile(
    r"\b(?:g[ia]v(?:e[sn]?|ing)|len[dt]s?|pa(?:id|ys?)|sen[dt]s?|(?:offer|award|grant|charg|ow|loan)(?:ed|e?s?))"
    r"\s+\Z",
    re.IGNORECASE,
)
_SUM = rf"[$£€][\d,.]++(?! (?!{any_of(NOT_OWNED)}\b)[a-z])"  # but not in “her $40 fee”
_AMOUNT = re.compile(rf"\s+(?:{_SUM}|(?:money|more|less|several)\b)")
# These take a person and then an adjective: “found her reliable”.
_BEFORE_A_JUDGEMENT = re.compile(
    r"\b(?:finds?|found|consider(?:s|ed)?|ma[kd]es?|keeps?|kept)\s+\Z", re.IGNORECASE
)
# A word's class is guessed from its ending.
_ADJECTIVE = re.compile(r"\w{2,}(?:able|ible|ful|ous|less|ive|est|ed|ic|[ie]ent|dy)")
_ADVERB = re.compile(r"\w{3,}(?<!fami)(?<![pb])ly")  # not family, reply or assembly
_NOUN = re.compile(r"own|children|\w{2,}(?:[^s]s|tion|sion|ment|ness|ity|ship|ily|ent|ee|or)")
_OBJECT_PRONOUNS = frozenset({"it", "me", "us", "them", "him", "herself"})
# These often follow “her” as verbs, and hardly ever as nouns.
_VERBS = word_set(
    """
    be become do get go grow know learn succeed develop improve feel find buy keep stay settle
    understand teach speak achieve apply wait prepare qualify realise realize recover
    """
)


def stands_alone(context: Context) -> bool:
    """Say whether nothing that could be owned follows “her” or “his”.

    That is so before punctuation, or before a word in `NOT_OWNED`, such as “the” or “to”.
    """
    following = _NEXT_WORDS.match(context.after)
    in_a_list_of_pronouns = context.before.endswith("/")  # “she/her”
    return following is None or following["first"].lower() in NOT_OWNED or in_a_list_of_pronouns


def is_object(context: Context) -> bool:
    """Say whether this “her” is an object, whose form for a man is “him”.

    Example:
        >>> is_object(Context("let her buy a flat", 4, 7))
        True
        >>> is_object(Context("paid her rent", 5, 8))
        False
    """
    following = _NEXT_WORDS.match(context.after)
    if following is None or stands_alone(context):
        return True
    word, next_word = following["first"].lower(), (following["second"] or "").lower()
    if _BEFORE_A_GIFT.search(context.before) and _AMOUNT.match(context.after):
        return True
    if verb := _BEFORE_BARE_VERB.search(context.before):
        may_be_a_verb = not (word in RELATIVES or _NOUN.fullmatch(word))
        has_an_object = next_word in DETERMINERS or next_word in _OBJECT_PRONOUNS
        has_a_verb = next_word in _VERBS  # “let her team grow”
        if word in _VERBS or (may_be_a_verb and not has_a_verb and (verb["let"] or has_an_object)):
            return True
    # An adverb or an adjective that ends the phrase describes nothing that she owns.
    ends_phrase = not next_word or next_word in NOT_OWNED - {"and", "or"}
    if ends_phrase and _ADVERB.fullmatch(word):
        return True
    is_judged = _BEFORE_A_JUDGEMENT.search(context.before) and _ADJECTIVE.fullmatch(word)
    return bool(is_judged) and (ends_phrase or next_word == "and")
