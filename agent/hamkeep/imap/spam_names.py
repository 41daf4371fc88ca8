"""What a name that someone made up says about spam: LearnSpam, Not junk, Spam 2024, Spamalot."""

import re
import unicodedata
from enum import Enum, auto
from itertools import pairwise

from hamkeep.imap.folder_names import WELL_KNOWN
from hamkeep.terms import Role


class Meaning(Enum):
    JUNK_FOLDER = auto()  # another way to write "Spam"
    SPAM = auto()  # a collection of it, which is no place for hamkeep's own verdicts
    NOT_SPAM = auto()
    TRAINING = auto()  # for some filter's lessons, of either kind
    UNCLEAR = auto()
    NOTHING = auto()


def _words(text: str) -> list[str]:
    """Without case, accents, digits and punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", bare))


def _glued(phrases: str) -> set[str]:
    return {"".join(_words(phrase)) for phrase in phrases.split(",")}


# Bulk may be anything. Beside another word, junk may be clutter.
_SPAM = _glued(",".join(WELL_KNOWN[Role.SPAM])) - {"bulk", "bulkmail"} | _glued("""
    pourriel, indesiderati, indesiderato, no deseados, unerwünschte, ongewenste, spamy, szemét, 迷惑, スパム,
    垃圾信件, 垃圾信, 정크, سبام, البريد العشوائي, هرزنامه, ספאם, thư rác, สแปม, จดหมายขยะ, स्पैम,
    nepageidaujami
""")
_PHISHING = _glued("phishing, phish, hameçonnage, фишинг, フィッシング, 钓鱼邮件, 피싱")
_CONTAINERS = _glued("s, e, mail, email, box, folder, messages, ordner, map, dossier, correo, メール, 箱, 함")
_TRAINING = _glued("""
    learn, learned, learning, train, trained, training, teach, sa, rspamd, bayes, as, is, to, lernen, gelernt,
    apprendre, apprentissage, aprender, leren, обучение, 学習
""")
_CERTAINTY = _glued("""
    confirmed, missed, uncaught, undetected, caught, reported, marked, known, real, definite, sure, manual,
    bestätigt, bestätigter, verpasst, confirmé, confirmés, confirmado, confermato, bevestigde, подтверждённый
""")
_FILING = _glued("old, new, my, more, archive, archived, saved, alt, alter, archiv, ancien, antiguo, старый")
_NOT_BEFORE = _glued("""
    not, not a, no, non, isnt, kein, keine, nicht, pas, pas du, pas de, pas un, no es, não, não é, non è,
    geen, niet, inte, ej, ikke, ei, nie, není, nem, не, 非, 不是
""")
_NOT_AFTER = _glued("değil, ではない, でない, じゃない, 아님")
_GOOD = _glued("ham, false positive, faux positif, faux positifs, falsos positivos, whitelist, innocent")
_BESIDE = _CONTAINERS | _TRAINING | _CERTAINTY | _FILING
_VOCABULARY = _SPAM | _PHISHING | _BESIDE | _NOT_BEFORE | _NOT_AFTER | _GOOD
_KNOWN_WORD = re.compile("|".join(sorted(_VOCABULARY, key=lambda word: (-len(word), word))))
# These hint at spam, as words of their own.
_HINTS = _glued("""
    scam, scams, scammers, fraud, false negative, false negatives, faux négatifs, blacklist, blacklisted,
    blocklist, blocked, unwanted, unsolicited, suspicious, quarantined, quarantäne, quarantaine, cuarentena,
    virus, viruses, malware, uce, betrug, arnaque, arnaques, estafa, estafas, truffa, truffe
""")


def meaning_of(name: str) -> Meaning:
    words = _words(name)
    glued = "".join(words)
    known = _KNOWN_WORD.findall(glued)
    if known and "".join(known) == glued and (meaning := _of_known_words(known)):
        dated = meaning == Meaning.JUNK_FOLDER and any(map(str.isdigit, name))
        return Meaning.SPAM if dated else meaning
    phrases = {"".join(words[start : start + length]) for start in range(len(words)) for length in (1, 2, 3)}
    stems = _SPAM | _PHISHING
    if phrases & (stems | _HINTS) or any(stem in word for word in words for stem in stems):
        return Meaning.UNCLEAR
    return Meaning.NOTHING


def _of_known_words(words: list[str]) -> Meaning | None:
    spam = _SPAM | _PHISHING
    telling = [word for word in words if word not in _BESIDE]
    if not telling:
        return Meaning.TRAINING if any(len(word) > 2 for word in _TRAINING.intersection(words)) else None
    if _GOOD.issuperset(telling):
        return Meaning.NOT_SPAM
    # Side by side: "not caught spam" is spam.
    for first, second in pairwise(words):
        denied = (first in _NOT_BEFORE and second in spam) or (first in spam and second in _NOT_AFTER)
        if denied and len(telling) == 2:
            return Meaning.NOT_SPAM
    if not spam.issuperset(telling) or ("junk" in words and _FILING.intersection(words)):
        return None
    return Meaning.JUNK_FOLDER if (_SPAM | _CONTAINERS).issuperset(words) else Meaning.SPAM
