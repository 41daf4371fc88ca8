"""Two logistic regressions on words: spam against good mail, and bulk mail against people's letters."""

from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from hamkeep.api import Label
from hamkeep.mail.tokens import whole_tokens
from hamkeep_plugins.identity.knowledge import WORD, Vocabulary, features_of, keys_of

FEWEST_SENDERS = 3  # so that no weight speaks of one person's mail
# These traits tell bulk mail from letters. Of spam they would only tell how a corpus was collected.
LAYOUT = ("html:images", "html:tracking", "unsubscribe:", "links:~", "link:(tracking")
WORTH = 10_000  # messages that each class counts as, against a unit pull of each weight to 0


class WordFitter:
    def __init__(self, parts):
        self._parts = [(part, part.sample) for part in parts if part.word_share]
        self._fitted = {}
        senders = defaultdict(set)
        for _, documents in self._parts:
            for document in documents:
                for token in tokens_of(document):
                    senders[token].add(document.sender or id(document))
        tokens = sorted(token for token, users in senders.items() if len(users) >= FEWEST_SENDERS)
        self._is_word = np.array([not token.startswith(LAYOUT) for token in tokens])
        # A word's forms in small letters and in capitals share its weights.
        forms = {form: column for column, token in enumerate(tokens) for form in forms_of(token)}
        self._keys, first = np.unique(keys_of(whole_tokens([list(forms)])[0].hashes), return_index=True)
        self._columns = np.array(list(forms.values()))[first]
        self._matrices = [self._matrix(documents) for _, documents in self._parts]

    def fit(self, without):
        """Return the vocabulary that all the other sources give."""
        if without not in self._fitted:
            spam, _ = self._regress(without, lambda part: part.label == Label.SPAM, self._is_word)
            bulk, bulk_bias = self._regress(without, lambda part: part.bulk, np.ones_like(self._is_word))
            rows = np.zeros(len(self._keys), WORD)
            rows["key"], rows["spam"], rows["bulk"] = self._keys, spam[self._columns], bulk[self._columns]
            self._fitted[without] = Vocabulary(rows, bulk_bias)
        return self._fitted[without]

    def _matrix(self, documents):
        columns, values = [], []
        for keys, scale in map(features_of, documents):
            places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
            columns.append(self._columns[places[self._keys[places] == keys]])
            values.append(np.full(len(columns[-1]), scale))
        starts = np.cumsum([0, *map(len, columns)])
        shape = (len(documents), len(self._is_word))
        matrix = sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), starts), shape)
        matrix.sum_duplicates()
        return matrix

    def _regress(self, without, class_of, used):
        chosen = [
            (part, matrix)
            for (part, _), matrix in zip(self._parts, self._matrices, strict=True)
            if part.source not in without and class_of(part) is not None
        ]
        sizes = [matrix.shape[0] for _, matrix in chosen]
        classes = np.repeat([class_of(part) for part, _ in chosen], sizes)
        shares = np.repeat(np.divide([part.word_share for part, _ in chosen], sizes), sizes)
        shares /= np.where(classes, shares[classes].sum(), shares[~classes].sum())
        inputs = sparse.vstack([matrix for _, matrix in chosen]) @ sparse.diags(used * 1.0)
        model = LogisticRegression(solver="liblinear", dual=True, tol=0.01, max_iter=1000, random_state=0)
        model.fit(inputs, classes, sample_weight=shares * WORTH)
        return model.coef_[0], float(model.intercept_[0])


def tokens_of(document):
    words = {word.lower() for word in document.words.spellings if not any(map(str.isdigit, word))}
    return words | {trait for trait in document.traits.spellings if trait.startswith(LAYOUT)}


def forms_of(token):
    return [token] if token.startswith(LAYOUT) else [token, token.capitalize(), token.upper()]
