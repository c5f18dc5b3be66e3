from tests.core.test_events import *  # noqa: F403
