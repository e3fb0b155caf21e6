"""Says which names and values look like credentials.

A *run* is an unbroken stretch of ASCII letters and digits. Keys are made of runs that look random,
while ordinary text is made of words and numbers.
"""

import re

RUN = re.compile(r"[A-Za-z0-9]+")
URL = re.compile(r"\b[A-Za-z][A-Za-z0-9+]{0,15}://[^\s\"'<>]+")
# The last word of a name such as `api_key`, `X-Auth-Token` or `clientSecret`.
CREDENTIAL_WORDS = (
    "key|token|secret|password|passwd|passphrase|auth|authorization|authentication|bearer|"
    "credentials?|signature|cookie|jwt"
)
# PWD alone is the current folder.
_CREDENTIAL_NAME = re.compile(
    rf"(?:{CREDENTIAL_WORDS}|(?<![a-z])(?:sig|pin|pass|pw)|[_-]pwd)$", re.IGNORECASE
)
_KEY_PREFIX = re.compile(r"\bsk-\w")
_SHORTEST_RANDOM_RUN = 7  # shorter mixtures are usually names, such as `gpt4o` or `sha256`
_LONGEST_ORDINARY_NUMBER = 12  # digits
_LONGEST_ORDINARY_WORD = 20  # letters
_LETTERS_A_WORD = 3  # words in camel case are longer than this on average, and random ones are not


def is_credential_name(name: str) -> bool:
    """Return whether a setting or variable with this name is meant to hold a credential.

    Example:
        >>> [is_credential_name(name) for name in ("X-Api-Key", "clientSecret", "max_tokens")]
        [True, True, False]
    """
    return bool(_CREDENTIAL_NAME.search(name))


def is_word_or_number(text: str) -> bool:
    """Return whether the text is one word or one number, which any reply might hold by chance.

    Example:
        >>> [is_word_or_number(text) for text in ("EMPTY", "10,000", "hunter2")]
        [True, True, False]
    """
    if re.fullmatch(r"[\d.,+-]+", text):
        return sum(character.isdigit() for character in text) <= _LONGEST_ORDINARY_NUMBER
    is_in_one_case = text.islower() or text.isupper() or text.istitle()
    return text.isalpha() and is_in_one_case and len(text) <= _LONGEST_ORDINARY_WORD


def looks_random(text: str, shortest_run: int = _SHORTEST_RANDOM_RUN) -> bool:
    """Return whether the text holds something that looks like a generated key.

    Example:
        >>> [looks_random(text) for text in ("llama-3.1-8b", "ConnectionError", "k7Qp2xVb")]
        [False, False, True]
    """
    if _KEY_PREFIX.search(text):
        return True
    return any(len(run) >= shortest_run and _is_random_run(run) for run in RUN.findall(text))


def _is_random_run(run: str) -> bool:
    if is_word_or_number(run):
        return False
    camel_case_words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", run)
    is_camel_case = len(camel_case_words) > 1 and len(run) > _LETTERS_A_WORD * len(camel_case_words)
    return not (run.isalpha() and is_camel_case)
