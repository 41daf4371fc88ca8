"""For authors of plugins: does yours keep the promises that hamkeep relies on?

from hamkeep.testing import check_classifier, check_filer

def test_conforms():
    check_classifier(MyClassifier)
    check_filer(MyFiler)
"""

from hamkeep.testing.checks import Nonconforming
from hamkeep.testing.conformance import check_classifier
from hamkeep.testing.filer_conformance import check_filer
from hamkeep.testing.samples import make_document

__all__ = ["Nonconforming", "check_classifier", "check_filer", "make_document"]
