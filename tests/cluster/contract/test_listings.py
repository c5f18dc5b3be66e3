from tests.core.test_listings import *  # noqa: F403
