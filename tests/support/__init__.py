"""Throwaway IMAP servers, a user, the agent, and a proxy between the agent and its server."""

import pytest

pytest.register_assert_rewrite("tests.support.agent", "tests.support.promises", "tests.support.story")
