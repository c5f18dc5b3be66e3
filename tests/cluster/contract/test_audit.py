from tests.core.test_audit import *  # noqa: F403
