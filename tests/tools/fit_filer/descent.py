"""Turning events into examples, and fitting the network to them by Adam."""

from typing import NamedTuple

import numpy as np

from hamkeep.api import STAYS
from hamkeep.training.filing_model import INBOX
from hamkeep_plugins.ranker.memory import EVIDENCE, Memory
from hamkeep_plugins.ranker.network import Weights

HIDDEN, EPOCHS, BATCH, RATE, DECAY = 64, 20, 128, 0.01, 1e-4
NOISE = 0.25  # standard deviations added to the evidence, or the network learns two users by heart
LIKELY, SAMPLED = 10, 4  # of many folders, the likeliest are kept, and a sample stands for the rest
PROMISING = [
    EVIDENCE.index(name)
    for name in (
        "regression_log_share",
        "nearest_relative",
        "sender_share",
        "named_in_subject",
        "named_in_sender",
        "busy_now",
    )
]


class Example(NamedTuple):
    evidence: np.ndarray  # a row for each folder
    offsets: np.ndarray  # the log of how many folders each row stands for
    is_right: np.ndarray  # all False if it belongs in none of them


def examples_of(events, generator):
    memory, numbers = Memory(), {INBOX: STAYS}
    for features, folder, chance, learned, explicit in events:
        recalled = memory.recall(features)
        if memory.lessons and generator.random() < chance:
            yield example(recalled.evidence.T, np.flatnonzero(memory.in_use), numbers.get(folder), generator)
        if learned:
            if folder not in numbers:
                memory.names.learn(numbers.setdefault(folder, len(numbers)), folder)
            memory.learn(recalled, numbers[folder], explicit)


def example(evidence, folders, truth, generator):
    offsets = np.zeros(len(folders), np.float32)
    if len(folders) > LIKELY + SAMPLED:
        folders = folders[np.argsort(-evidence[folders][:, PROMISING].sum(axis=1) - 100 * (folders == truth))]
        offsets = np.log(np.float32([1] * LIKELY + [(len(folders) - LIKELY) / SAMPLED] * SAMPLED))
        folders = np.concatenate(
            [folders[:LIKELY], generator.choice(folders[LIKELY:], SAMPLED, replace=False)]
        )
    return Example(evidence[folders], offsets, folders == truth)


def fit(examples, generator):
    """Return the weights that minimise the log loss, in which `none of these folders` has a score of 0."""
    rows = np.concatenate([each.evidence for each in examples[::7]])
    means, scales = rows.mean(axis=0), rows.std(axis=0) + np.float32(0.1)
    order = generator.permutation(len(examples))
    batches = [
        batch_of([examples[at] for at in part], means, scales)
        for part in np.array_split(order, len(order) // BATCH)
    ]
    inputs, outputs = (
        generator.normal(0, 0.1, shape).astype(np.float32) for shape in [(HIDDEN, len(EVIDENCE)), HIDDEN]
    )
    weights = Weights(inputs, np.zeros(HIDDEN, np.float32), outputs)
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in weights]
    steps = np.concatenate([generator.permutation(len(batches)) for _ in range(EPOCHS)]).tolist()
    for step, number in enumerate(steps, 1):
        evidence, *rest = batches[number]
        slopes = gradient(
            weights, evidence + NOISE * generator.standard_normal(evidence.shape, np.float32), *rest
        )
        for values, slope, (first, second) in zip(weights, slopes, moments, strict=True):
            slope += DECAY * values
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            values -= RATE * (1 - step / len(steps)) * first / (np.sqrt(second / (1 - 0.99**step)) + 1e-6)
            values[np.abs(values) < 1e-12] = 0  # arithmetic on subnormal numbers is slow
    inputs = weights.inputs / scales
    return Weights(inputs, weights.biases - inputs @ means, weights.outputs)


def batch_of(examples, means, scales):
    evidence, offsets, is_right = map(np.concatenate, zip(*examples, strict=True))
    owners = np.arange(len(examples)).repeat([len(each.offsets) for each in examples])
    return (evidence - means) / scales, offsets, is_right, owners


def gradient(weights, evidence, offsets, is_right, owners):
    hidden = np.maximum(evidence @ weights.inputs.T + weights.biases, 0)
    odds = np.exp(np.clip(hidden @ weights.outputs + offsets, -30, 30))
    errors = (odds / (1 + np.bincount(owners, odds)[owners]) - is_right).astype(np.float32) / BATCH
    behind = errors[:, None] * weights.outputs * (hidden > 0)
    return behind.T @ evidence, behind.sum(axis=0), errors @ hidden
