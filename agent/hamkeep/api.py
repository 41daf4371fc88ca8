"""The plugin contract: all that a classifier or a filer imports."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, final

import numpy as np
import pluggy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from hamkeep.terms import Label as Label

hookspec = pluggy.HookspecMarker("hamkeep")
hookimpl = pluggy.HookimplMarker("hamkeep")

Hashes = NDArray[np.uint64]
State = Mapping[str, NDArray[Any]]


class Tokens(Protocol):
    """Tokens as well-mixed 64-bit hashes, the same in every process. Any range of bits can index a table."""

    @property
    def hashes(self) -> Hashes:
        """Every token, in reading order."""

    @property
    def distinct(self) -> Hashes:
        """Each token once, sorted by hash."""

    def spell(self, position: int) -> str:
        """The token at this position of `hashes`, for people: `Offer!`, or `from:example.org`."""

    def hash_spellings(self, spellings: Sequence[str]) -> Hashes:
        """The hashes of tokens spelt as `spell` spells them."""


class Attachment(NamedTuple):
    name: str
    content_type: str


class Address(NamedTuple):
    """All in lower case but the display name. A part that is missing is an empty string."""

    name: str
    address: str
    domain: str  # the part of the host that someone registered: example.co.uk for a@mail.example.co.uk


class Anchor(NamedTuple):
    """A link that a reader can follow. One that stands in running text has no text of its own."""

    target: str
    text: str
    host: str
    domain: str


class Authentication(NamedTuple):
    """What the user's own provider found. Results that a sender could have written earn it nothing."""

    dmarc: str = ""  # `pass`, `fail` and so on, or empty where the provider says nothing
    spf: str = ""
    dkim: str = ""
    signers: tuple[str, ...] = ()  # the registered domains whose signatures held
    vouches: bool = False  # a check passed for the domain in From
    failure_claimed: bool = False  # some field says that From failed DMARC, whoever wrote that field
    sealers: tuple[str, ...] = ()  # the registered domains of the relays whose ARC seals held, latest first
    sealer_vouches: bool = False  # the last of those says that a check passed for the domain in From

    @property
    def failed_dmarc(self) -> bool:
        """Whether the provider found that the domain in From did not send it."""
        return self.dmarc == "fail"

    @property
    def may_be_forged(self) -> bool:
        """Whether anyone on its way found so. That is enough to withhold a favour: no forger adds it."""
        return self.failed_dmarc or self.failure_claimed


class Origin(NamedTuple):
    """Who a message is from and to. All but `authentication` is the sender's own claim."""

    author: Address  # the true address in From, whatever its display name pretends
    reply_to: Address
    return_path: Address
    recipients: tuple[Address, ...]  # the first of those in To and Cc
    signers: tuple[str, ...]  # the registered domains in its DKIM signatures
    authentication: Authentication
    #: The address of whoever seems to write through From, as a visitor does through a site's form. Or empty.
    on_behalf_of: str = ""

    @property
    def writer(self) -> str:
        """What tells one person from another, even where many write through one address."""
        return f"{self.author.address} {self.on_behalf_of}".strip()


class History(NamedTuple):
    """What the account's sent mail showed when the message arrived. A lesson keeps it as it was then."""

    written_to: bool = False  # the user had written to the address in From
    to_user: bool = False  # To or Cc holds an address of the user's


class Document(Protocol):
    """A message, parsed and tokenised once for all classifiers."""

    @property
    def headers(self) -> Sequence[tuple[str, str]]:
        """Lower-case names and decoded values, without those that filters, clients and mailboxes add.

        Nothing here tells the time: outside the subject, digits are 0 and identifiers keep only their shape.
        """

    @property
    def sender(self) -> str:
        """The address in From, in lower case, or an empty string. Anyone can claim any."""

    @property
    def origin(self) -> Origin: ...

    @property
    def history(self) -> History: ...

    @property
    def subject(self) -> str: ...

    @property
    def text(self) -> str:
        """What a reader sees of the body."""

    @property
    def links(self) -> Sequence[str]: ...

    @property
    def anchors(self) -> Sequence[Anchor]:
        """The web links, with the text that stands for each."""

    @property
    def attachments(self) -> Sequence[Attachment]: ...

    @property
    def words(self) -> Tokens:
        """The words of the subject and then of the start of the text, with their case. A year is `yyyy`."""

    @property
    def header_words(self) -> Tokens:
        """The words of the headers, each tagged with its field. In-Reply-To and References are left out."""

    @property
    def traits(self) -> Tokens:
        """Links, attachments, and facts of structure such as hidden text or failed authentication."""

    @property
    def tokens(self) -> Tokens:
        """`header_words`, `words` and `traits` together."""

    @property
    def preparations(self) -> dict[str, Any]:
        """Where `Classifier.prepared` keeps its results."""


class Clue(NamedTuple):
    """Something readable in a message, and how far it pushed the score: above zero is towards spam."""

    text: str
    log_odds: float


class Objection(NamedTuple):
    """A reason, in words that the user is shown, why a message should not be treated as `label`."""

    label: Label
    reason: str


class Revision(NamedTuple):
    """How `Classifier.revise` ended. Lessons that stay `unresolved` contradict others."""

    passes: int
    unresolved: int


class Size(NamedTuple):
    """How much a model holds: the distinct lessons that changed it, and the features that it knows."""

    messages: int
    features: int


class Options(BaseModel):
    """Base class for a plugin's table in the configuration file: `[classifiers.NAME]` or `[filers.NAME]`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Classifier(ABC):
    """One account's model. It does no I/O, and the same lessons in the same order give the same scores."""

    options_type: ClassVar[type[Options]] = Options
    #: Raise this when saved state or a result of `prepare` no longer fits the code. Both are then made anew.
    version: ClassVar[int] = 1
    #: Its say in the fusion, against the others', before the account's own mail has shown how good each is.
    initial_trust: ClassVar[float] = 1.0
    #: False if its scores are true log-odds before any spam is learned. Only those have a say until then.
    needs_spam: ClassVar[bool] = True

    @abstractmethod
    def __init__(self, options: Any) -> None:
        """Start empty. `options` is a validated instance of `options_type`."""

    @classmethod
    def prepare(cls, document: Document) -> Any:
        """Return what is slow to work out from the message alone, in the types that `json.loads` gives.

        hamkeep stores it with the lesson, so keep it small. Call `prepared` to get it.
        """
        return None

    @final
    @classmethod
    def prepared(cls, document: Document) -> Any:
        """Return the result of `prepare`, which is worked out once for a message. Do not change it."""
        key, known = preparation_key(cls), document.preparations
        if key not in known:
            known[key] = cls.prepare(document)
        return known[key]

    @abstractmethod
    def score(self, document: Document) -> float | None:
        """The natural log of the odds that this is spam, or None to abstain."""

    def score_all(self, documents: Sequence[Document]) -> Sequence[float | None]:
        """Return `score` of each of a batch of messages. Override it if a batch can be scored faster."""
        return [self.score(document) for document in documents]

    @abstractmethod
    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        """The strongest evidence behind `score`, strongest first."""

    def objection(self, document: Document) -> Objection | None:
        """For the rare message that words are bound to misjudge.

        An objection to ham turns that verdict into unsure. One to spam turns that verdict into unsure, and
        unsure into ham.
        """
        return None

    def warnings(self, document: Document) -> Sequence[str]:
        """Return a sentence for each sign of fraud, such as a known name at a new address.

        They lead every explanation, and less is needed to keep such a message out of the inbox.
        """
        return ()

    @abstractmethod
    def learn(self, document: Document, label: Label) -> None:
        """Learn one of many lessons, which come with the two classes evenly mixed."""

    def learn_correction(self, document: Document, label: Label) -> None:
        """Learn a lesson that comes after those, perhaps in a run of one class.

        It should act strongly on mail like it, and little on the rest.
        """
        self.learn(document, label)

    def share_tables(self, other: "Classifier") -> bool:
        """Return True after taking the tables of `other` as your own, if lessons would fill both alike.

        Both are still empty. hamkeep then teaches, saves and loads only `other`.
        """
        return False

    @property
    def revises(self) -> bool:
        """Whether `revise` should be called once the lessons have all been learned."""
        return False

    def revise(self, lessons: Collection[tuple[Document, Label]]) -> Revision:
        """Go over the lessons again, as often as needed."""
        return Revision(passes=0, unresolved=0)

    def size(self) -> Size | None:
        """For experiments; None if it keeps no counts."""
        return None

    @abstractmethod
    def export_state(self) -> State:
        """All that was learned, as arrays of numbers whose names are identifiers."""

    @abstractmethod
    def load_state(self, state: State) -> None:
        """Adopt exported state. The arrays are this classifier's own, to keep and to write to."""


def preparation_key(kind: type[Classifier]) -> str:
    """Return the key of that classifier's entry in `Document.preparations`."""
    return f"{kind.__module__}.{kind.__qualname__}"


class RowClassifier(Classifier):
    """One that sees a message as a row of numbers, and so can be measured on a table of them."""

    columns: ClassVar[Sequence[str]]

    @abstractmethod
    def score_row(self, row: NDArray[np.float64]) -> float | None: ...

    @abstractmethod
    def learn_row(self, row: NDArray[np.float64], label: Label) -> None: ...


#: The number of the folder for mail that is not filed.
STAYS = 0


class Filer(ABC):
    """One account's model of where good mail belongs. It does no I/O, and depends on its lessons alone.

    Folders are numbers: `STAYS` for the inbox, and from 1 up for the others, in the order of their first
    lessons. hamkeep decides from the probabilities, and from how they have fared, whether to file a message.
    """

    options_type: ClassVar[type[Options]] = Options
    #: Raise this when saved state no longer fits the code. The model is then made anew.
    version: ClassVar[int] = 1

    @abstractmethod
    def __init__(self, options: Any) -> None:
        """Start empty. `options` is a validated instance of `options_type`."""

    def name_folder(self, folder: int, name: str) -> None:
        """Take note of a folder's name, just before its first lesson. The inbox gets none."""
        return

    @abstractmethod
    def predict(self, document: Document) -> Sequence[float] | NDArray[np.floating]:
        """Return the probability of each folder, by number. Those past the end have none.

        They add up to 1 at most. The rest is the chance that it belongs in no folder seen so far.
        """

    def clues(self, document: Document, folder: int) -> Sequence[str]:
        """Return plain phrases for this folder, strongest first: `mail from this sender has gone there`."""
        return ()

    @abstractmethod
    def learn(self, document: Document, folder: int, *, explicit: bool) -> None:
        """Learn the next lesson in time, just after `predict` was asked about it.

        An explicit one is the user's drag or tap, and should act at once on mail like it.
        """

    @abstractmethod
    def export_state(self) -> State:
        """All that was learned, as arrays of numbers whose names are identifiers."""

    @abstractmethod
    def load_state(self, state: State) -> None:
        """Adopt exported state, quickly: it is done for each delivery. The arrays may be written to."""


@hookspec
def hamkeep_filers() -> Mapping[str, type[Filer]]:
    """Offer filers, by the names that users put in `filer = "..."`. It is called only if filing is used."""
    raise NotImplementedError


@hookspec
def hamkeep_classifiers() -> Mapping[str, type[Classifier]]:
    """Offer classifiers, by the names that users put in `classifiers = [...]`."""
    raise NotImplementedError
