from tests.core.test_arrivals import *  # noqa: F403
