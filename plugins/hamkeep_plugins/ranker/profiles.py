"""How much of a message is usual in each folder, whatever the other folders hold."""

import numpy as np

from hamkeep_plugins.ranker.features import FIELDS, Floats
from hamkeep_plugins.ranker.tables import FOLDER_STEP, SLOT_BITS, Terms, make_room

#: For each field: how usual its terms are in a folder, weighted by rarity and not; that against how usual the
#: folder's own mail was, and its strangers' mail; and the log-likelihood ratio of naive Bayes.
EVIDENCE = tuple(
    f"{measure}_{field}"
    for measure in ("usual", "plain", "typical", "like_strangers", "bayes")
    for field in FIELDS
)

_BITS = 14
_MOST = 255  # lessons that a byte can count; then the counts are halved, so old mail fades
_SMOOTHING = 8  # lessons of the whole mailbox that are mixed into each folder's
_PACE = 0.25  # at which a folder's norm follows its lessons


class Profiles:
    def __init__(self) -> None:
        self.counts = np.zeros((1 << _BITS, 0), np.uint8)  # the lessons of each folder with each term
        self.sizes = np.zeros(0, np.float32)
        self.norms = np.zeros((len(FIELDS), 0), np.float32)  # how usual a folder's own lessons were there
        self.stranger_norms = np.zeros((len(FIELDS), 0), np.float32)  # likewise its strangers', or 0

    def evidence(self, terms: Terms, folders: int) -> Floats:
        """Return a row for each of EVIDENCE."""
        counts = self.counts.take(terms.slots >> SLOT_BITS - _BITS, axis=0)[:, :folders].astype(np.float32)
        sizes = self.sizes[:folders]
        roots, scales = np.sqrt(counts), np.sqrt(np.maximum(sizes, 1))
        usual = terms.shares @ roots / scales
        # Rarity misleads while one folder holds most of the lessons, so terms are also counted alike.
        present = np.sign(terms.shares)
        plain = present @ roots / (scales * np.maximum(present.sum(axis=1, keepdims=True), 1))
        norms = np.array([self.norms, np.where(self.stranger_norms, self.stranger_norms, self.norms)])
        typical = np.log((usual + 0.02) / (norms[..., :folders] + 0.02)).clip(-2, 2)
        counts /= (_SMOOTHING * terms.frequencies)[:, None]
        counts += 1
        bayes = terms.shares @ np.log(counts, out=counts) - np.log1p(sizes / _SMOOTHING)
        return np.concatenate([np.sqrt(usual), plain, *typical, bayes])

    def learn(self, terms: Terms, folder: int, is_stranger: bool) -> None:
        make_room(self, folder, FOLDER_STEP)
        column, slots = self.counts[:, folder], terms.slots >> SLOT_BITS - _BITS
        if self.sizes[folder] == _MOST:
            column >>= 1
            self.sizes[folder] = _MOST // 2
        counts = column[slots]
        if size := float(self.sizes[folder]):
            usual = terms.shares @ np.sqrt(counts / np.float32(size))
            for norms in (self.norms, self.stranger_norms)[: 1 + is_stranger]:
                norm = norms[:, folder]
                norm += (usual - norm) * (_PACE if norm.any() else 1)
        column[slots] = counts + 1
        self.sizes[folder] += 1
