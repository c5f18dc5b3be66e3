from tests.core.test_unconfirmed import *  # noqa: F403
