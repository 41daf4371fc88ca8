"""One-time codes and password resets: from strangers, much like phishing, and yet waited for."""

import re
from collections.abc import Collection

from hamkeep.api import Document
from hamkeep_plugins.identity.spelling import label_of
from hamkeep_plugins.identity.traits import TRAITS

_LONGEST = 1500  # characters: no room for a pitch
_CODE_WORDS = re.compile(
    r"c[oó]d(?:e|igo|ice)|\bko[do]|\botp\b|\bpin\b|код|κωδικ|رمز|קוד|कोड|รหัส|コード|認証|验证码|驗證碼|인증|\bmã\b"
)
_CODE = re.compile(
    r"(?<![\w$€£#.,/-])(?:\d{4,8}|\d{3}[ -]\d{3}"
    r"|(?=[A-Z-]*\d)[A-Z\d]{3,4}-?[A-Z\d]{3,4})(?![\w%/-])",
    re.ASCII,
)
_PASSWORD = re.compile(
    r"passw|mot de passe|contraseña|senha|wachtwoord|lösenord|has[lł][oa]|şifre"
    r"|парол|パスワード|密码|密碼|비밀번호"
)
# A reset is something that the reader asked for. Phishing says that a password has expired.
_RESET = re.compile(
    r"reset|forgot|recover|zurück|vergessen|r[ée]initial|oubli|restable|recuper|redefin|reimpost|herstel"
    r"|återställ|sıfırla|сброс|восстанов|再設定|リセット|重置|重設|找回|재설정"
)
_SIGN_IN = re.compile(r"(?:sign|log).?in link|magic link|(?:confirm|verify) your e-?mail")
_SALE = re.compile(r"\d ?%|[$€£] ?\d|\d ?[$€£]")
_PHONE = re.compile(r"\d(?:[ ().-]{0,2}\d){9}")
# What an honest site may well have against it.
_HARMLESS = frozenset({
    "first_contact", "nameless", "name_in_subdomain", "domain_unusual", "text_lacks_name",
    "greets_by_address", "only_pictures", "for_another", "passed_on",
})  # fmt: skip
_AGREEMENT = frozenset({"name_is_domain", "name_agrees", "name_in_subdomain", "text_names_domain"})


def is_awaited(document: Document, found: Collection[str]) -> bool:
    """A phisher can sign and link to a throwaway domain, but gains little under that domain's own name."""
    if len(document.text) > _LONGEST or _AGREEMENT.isdisjoint(found):
        return False
    if any(TRAITS[name].presumed > 0 and name not in _HARMLESS for name in found):
        return False
    subject, text = document.subject.lower(), document.text
    is_code = _CODE_WORDS.search(subject) and _CODE.search(f"{document.subject} {text}")
    is_reset = _SIGN_IN.search(subject) or (_PASSWORD.search(subject) and _RESET.search(subject))
    home = label_of(document.origin.author.domain)
    return (
        bool(is_code or (is_reset and document.anchors))
        and all(label_of(anchor.domain) == home for anchor in document.anchors)
        and not (_SALE.search(f"{subject} {text}") or _PHONE.search(text))
    )
