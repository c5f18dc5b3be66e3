from tests.core.test_clock_jumps import *  # noqa: F403
