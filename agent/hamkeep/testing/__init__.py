"""For authors of classifier plugins: does yours keep the promises that hamkeep relies on?

from hamkeep.testing import check_classifier

def test_conforms():
    check_classifier(MyClassifier)
"""

from hamkeep.testing.conformance import Nonconforming, check_classifier
from hamkeep.testing.samples import make_document

__all__ = ["Nonconforming", "check_classifier", "make_document"]
